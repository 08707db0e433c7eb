# OpenShift. Its operators' kinds, with Available, Progressing and Degraded, follow the conventions.

# Each router reports for itself.
- apiVersion: route.openshift.io/v1
  kind: Route
  failed: status.ingress.exists(router, router.conditions.exists(c, c.type == 'Admitted' && c.status == 'False'))
  current: >-
    size(status.ingress) > 0 &&
    status.ingress.all(router, router.conditions.exists(c, c.type == 'Admitted' && c.status == 'True'))
  message: >-
    status.ingress.map(router, 'router ' + router.routerName + ': ' + router.conditions.map(c,
      [c.type + '=' + c.status, ?c.?reason, ?c.?message].join(': ')).join(', ')).join('; ')

- apiVersion: apps.openshift.io/v1
  kind: DeploymentConfig
  held: spec.paused
  failed: condition('Progressing').status == 'False'
  failing: condition('ReplicaFailure').status == 'True'
  current: >-
    condition('Progressing').reason == 'NewReplicationControllerAvailable' &&
    ['replicas', 'updatedReplicas', 'availableReplicas'].all(n, status[?n].orValue(0) == spec.?replicas.orValue(1))
