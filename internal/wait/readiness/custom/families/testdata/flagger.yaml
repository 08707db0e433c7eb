# Model-labelled objects, all at generation 2.
- apiVersion: flagger.app/v1beta1
  kind: Canary
  cases:
    promoting:
      status: {phase: Promoting}
      want: progressing
    succeeded:
      status: {phase: Succeeded}
      want: ready
    rolled back:
      status: {phase: Failed}
      want: failed
