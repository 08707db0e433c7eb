# Model-labelled objects, all at generation 2.
- apiVersion: rabbitmq.com/v1beta1
  kind: RabbitmqCluster
  cases:
    ready with warnings:
      status: {conditions: [AllReplicasReady=True, ClusterAvailable=True, ReconcileSuccess=True, NoWarnings=False]}
      want: ready
    restarting:
      status: {conditions: [AllReplicasReady=False, ClusterAvailable=True]}
      want: progressing
    reconcile error:
      status: {conditions: [AllReplicasReady=False, ClusterAvailable=True, ReconcileSuccess=False/Error]}
      want: failing
