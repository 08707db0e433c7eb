# Cluster API. A phase records how far provisioning came, and a condition whether the thing works now: both must agree.
# v1beta2 renames Ready to Available on all but Machines, and updatedReplicas to upToDateReplicas.
- &cluster
  apiVersion: cluster.x-k8s.io/v1beta2
  kind: Cluster
  held: spec.paused || 'cluster.x-k8s.io/paused' in metadata.annotations || condition('Paused').status == 'True'
  inProgress: >-
    ['RollingOut', 'ScalingUp', 'ScalingDown'].exists(name, condition(name).status == 'True') ||
    condition('TopologyReconciled').status in ['False', 'Unknown']
  failed: status.phase == 'Failed' || has(status.failureReason) || has(status.failureMessage)
  failing: >-
    status.conditions.exists(c, c.status != 'True' &&
      (c.?severity.orValue('') == 'Error' || c.reason in ['InternalError', 'ReconcileFailed', 'TopologyReconcileFailed']))
  current: status.phase == 'Provisioned' && 'True' in [condition('Available').status, condition('Ready').status]
- <<: *cluster
  kind: Machine
  current: status.phase == 'Running' && condition('Ready').status in ['True', '']
- &replicated
  <<: *cluster
  kind: MachineDeployment
  current: >-
    size(status) > 0 && status.?phase.orValue('Running') == 'Running' &&
    ['Ready', 'Available'].all(name, condition(name).status in ['True', '']) &&
    cel.bind(want, spec.?replicas.orValue(status.?replicas.orValue(0)),
      ['replicas', 'readyReplicas'].all(n, status[?n].orValue(0) == want) &&
      ['updatedReplicas', 'upToDateReplicas'].all(n, status[?n].orValue(want) == want))
- {<<: *replicated, kind: MachineSet}
- {<<: *replicated, kind: MachinePool}
- {<<: *replicated, apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlane}

- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineHealthCheck
  current: size(status) > 0 && status.?currentHealthy.orValue(0) == status.?expectedMachines.orValue(0)
  message: >-
    '%d of %d machines healthy'.format([status.?currentHealthy.orValue(0), status.expectedMachines])
- apiVersion: addons.cluster.x-k8s.io/v1beta2
  kind: ClusterResourceSet
  current: condition('ResourcesApplied').status == 'True'
