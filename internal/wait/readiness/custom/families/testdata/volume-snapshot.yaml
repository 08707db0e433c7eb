# Model-labelled objects, all at generation 2.
- apiVersion: snapshot.storage.k8s.io/v1
  kind: VolumeSnapshot
  cases:
    cutting:
      status: {readyToUse: false}
      want: progressing
    error:
      status: {readyToUse: false, error: {message: no such class}}
      want: 'failing: no such class'
    ready:
      status: {readyToUse: true}
      want: ready
