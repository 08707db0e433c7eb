# Model-labelled objects, all at generation 2.
- apiVersion: rds.services.k8s.aws/v1alpha1
  kind: DBInstance
  cases:
    synced:
      status: {conditions: [ACK.ResourceSynced=True]}
      want: ready
    retrying:
      status: {conditions: [ACK.ResourceSynced=Unknown, ACK.Recoverable=True]}
      want: progressing
    terminal:
      status: {conditions: [{type: ACK.Terminal, status: 'True', message: bad engine}]}
      want: 'failed: bad engine'
