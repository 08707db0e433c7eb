# KEDA. Active=False only means that there is no load. Fallback=True means that the triggers cannot be read.
- &scaled
  apiVersion: keda.sh/v1alpha1
  kind: ScaledObject
  held: condition('Paused').status == 'True'
  inProgress: condition('Fallback').status == 'True'
  current: condition('Ready').status == 'True'
- {<<: *scaled, kind: ScaledJob}

- &passive {apiVersion: keda.sh/v1alpha1, kind: TriggerAuthentication, current: 'true'}
- {<<: *passive, kind: ClusterTriggerAuthentication}
