# Model-labelled objects, all at generation 2.
- apiVersion: storage.cnrm.cloud.google.com/v1beta1
  kind: StorageBucket
  cases:
    up to date:
      status: {observedGeneration: 2, conditions: [Ready=True/UpToDate]}
      want: ready
    update failed:
      status: {observedGeneration: 2, conditions: [Ready=False/UpdateFailed]}
      want: failing
- apiVersion: core.cnrm.cloud.google.com/v1beta1
  kind: ConfigConnector
  cases:
    healthy:
      status: {healthy: true}
      want: ready
    errors:
      status: {healthy: true, errors: [no key]}
      want: progressing
