# KEDA. Active=False only means that there is no load. Fallback=True means that the triggers cannot be read.
# Only annotations pause, so Paused=True without one is left over.
- &scaled
  apiVersion: keda.sh/v1alpha1
  kind: ScaledObject
  stale: >-
    condition('Paused').status == 'True' &&
    !metadata.?annotations.orValue({}).exists(key, value, key.startsWith('autoscaling.keda.sh/paused') && value != 'false')
  held: condition('Paused').status == 'True'
  inProgress: condition('Fallback').status == 'True'
  failing: condition('Ready').status == 'False' && condition('Ready').reason.matches('Failed|Error')
  current: condition('Ready').status == 'True'
- {<<: *scaled, kind: ScaledJob}

- &passive {apiVersion: keda.sh/v1alpha1, kind: TriggerAuthentication, current: 'true'}
- {<<: *passive, kind: ClusterTriggerAuthentication}
