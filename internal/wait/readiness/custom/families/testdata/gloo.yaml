# Model-labelled objects, all at generation 2.
- apiVersion: gloo.solo.io/v1
  kind: Upstream
  cases:
    accepted:
      status: {statuses: {a: {state: Accepted}}}
      want: ready
    accepted, by number:
      status: {state: 1}
      want: ready
    pending in one installation:
      status: {statuses: {a: {state: Accepted}, b: {}}}
      want: progressing
    rejected:
      status: {statuses: {a: {state: Rejected}}}
      want: failed
