# CloudNativePG. A cluster's phases are sentences.
- apiVersion: postgresql.cnpg.io/v1
  kind: Cluster
  held: >-
    metadata.annotations['cnpg.io/hibernation'] == 'on' && condition('cnpg.io/hibernation').status == 'True' ||
    metadata.annotations['cnpg.io/reconciliationLoop'] == 'disabled' || status.phase == 'Waiting for user action'
  inProgress: metadata.annotations['cnpg.io/hibernation'] == 'on'
  failed: status.phase.contains('unrecoverable') || status.phase == 'Invalid cluster definition'
  failing: status.phase.matches('^Unable to|cannot proceed|invalid')
  current: >-
    status.phase == 'Cluster in healthy state' && status.readyInstances == spec.instances && condition('Ready').status != 'False'
  message: >-
    '%s, %d of %d instances ready%s'.format([status.phase, status.?readyInstances.orValue(0), spec.instances,
      has(status.phaseReason) ? ': ' + status.phaseReason : ''])
- apiVersion: postgresql.cnpg.io/v1
  kind: Backup
  failed: status.phase == 'failed'
  current: status.phase == 'completed'
- &applied
  apiVersion: postgresql.cnpg.io/v1
  kind: Database
  failing: status.applied == false
  current: status.applied
  message: "[status.applied ? 'applied' : 'not applied', ?status.?message].join(': ')"
- {<<: *applied, kind: DatabaseRole}
- {<<: *applied, kind: Publication}
- {<<: *applied, kind: Subscription}
- {apiVersion: postgresql.cnpg.io/v1, kind: ScheduledBackup, current: 'true'}
