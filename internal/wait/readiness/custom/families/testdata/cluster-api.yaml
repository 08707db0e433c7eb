# Model-labelled objects, all at generation 2.
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Cluster
  cases:
    available:
      status: {phase: Provisioned, conditions: [Available=True@2, RollingOut=False@2]}
      want: ready
    provisioned but down:
      status: {phase: Provisioned, conditions: [Ready=False]}
      want: progressing
    upgrading:
      status: {phase: Provisioned, conditions: [Available=True@2, RollingOut=True@2]}
      want: progressing
    paused:
      metadata: {annotations: {cluster.x-k8s.io/paused: ''}}
      want: held
- apiVersion: cluster.x-k8s.io/v1beta1
  kind: Machine
  cases:
    running:
      status: {phase: Running, conditions: [Ready=True]}
      want: ready
    failed:
      status: {phase: Failed}
      want: failed
- apiVersion: cluster.x-k8s.io/v1beta1
  kind: MachineDeployment
  cases:
    rolled out:
      spec: {replicas: 2}
      status: {phase: Running, replicas: 2, readyReplicas: 2, updatedReplicas: 2}
      want: ready
    old machines:
      spec: {replicas: 2}
      status: {phase: Running, replicas: 2, readyReplicas: 2, updatedReplicas: 1}
      want: progressing
- apiVersion: cluster.x-k8s.io/v1beta1
  kind: MachineHealthCheck
  cases:
    unhealthy machine:
      status: {currentHealthy: 1, expectedMachines: 2}
      want: 'progressing: 1 of 2'
