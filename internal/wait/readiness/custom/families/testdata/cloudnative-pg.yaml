# Model-labelled objects, all at generation 2.
- apiVersion: postgresql.cnpg.io/v1
  kind: Cluster
  cases:
    healthy:
      spec: {instances: 3}
      status: &healthy {phase: Cluster in healthy state, readyInstances: 3}
      want: 'ready: 3 of 3'
    scaling up:
      spec: {instances: 5}
      status: *healthy
      want: 'progressing: 3 of 5'
    failing over:
      spec: {instances: 3}
      status: {phase: Failing over, readyInstances: 2}
      want: progressing
    unrecoverable:
      spec: {instances: 3}
      status: {phase: Cluster is unrecoverable and needs manual intervention, readyInstances: 1}
      want: failed
    going to hibernate:
      metadata: &asleep {annotations: {cnpg.io/hibernation: 'on'}}
      spec: {instances: 3}
      status: *healthy
      want: progressing
    hibernated:
      metadata: *asleep
      status: {conditions: [cnpg.io/hibernation=True]}
      want: held
- apiVersion: postgresql.cnpg.io/v1
  kind: Backup
  cases:
    running:
      status: {phase: running}
      want: progressing
- apiVersion: postgresql.cnpg.io/v1
  kind: DatabaseRole
  cases:
    applied:
      status: {applied: true, observedGeneration: 2}
      want: ready
    refused:
      status: {applied: false, message: no such Secret}
      want: 'failing: no such Secret'
