# Model-labelled objects, all at generation 2.
- apiVersion: route.openshift.io/v1
  kind: Route
  cases:
    no router yet:
      status: {ingress: []}
      want: progressing
    admitted:
      status: {ingress: [&a {routerName: a, conditions: [Admitted=True]}]}
      want: 'ready: router a'
    one router refuses:
      status: {ingress: [*a, {routerName: b, conditions: [Admitted=False/HostAlreadyClaimed]}]}
      want: 'failed: HostAlreadyClaimed'
- apiVersion: apps.openshift.io/v1
  kind: DeploymentConfig
  cases:
    rolled out:
      status: {replicas: 1, updatedReplicas: 1, availableReplicas: 1, conditions: [Progressing=True/NewReplicationControllerAvailable]}
      want: ready
    rolling:
      status: {conditions: [Available=True, Progressing=True/ReplicationControllerUpdated]}
      want: progressing
    timed out:
      status: {conditions: [Available=True, Progressing=False/ProgressDeadlineExceeded]}
      want: failed
