# Flagger. A failed analysis is rolled back, and is not tried again until the target changes.
- apiVersion: flagger.app/v1beta1
  kind: Canary
  held: spec.suspend
  failed: status.phase == 'Failed'
  current: status.phase in ['Initialized', 'Succeeded']
- &passive {apiVersion: flagger.app/v1beta1, kind: MetricTemplate, current: 'true'}
- {<<: *passive, kind: AlertProvider}
