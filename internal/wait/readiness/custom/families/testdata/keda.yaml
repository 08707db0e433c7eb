# Model-labelled objects, all at generation 2.
- apiVersion: keda.sh/v1alpha1
  kind: ScaledObject
  cases:
    idle:
      status: {conditions: [Ready=True, Active=False, Fallback=False]}
      want: ready
    falling back:
      status: {conditions: [Ready=True, Fallback=True]}
      want: progressing
    resumed a moment ago:
      status: {conditions: [Ready=True, Paused=True]}
      want: stale
    a broken trigger:
      status: {conditions: [Ready=False/ScaledObjectCheckFailed]}
      want: failing
    paused:
      metadata: {annotations: {autoscaling.keda.sh/paused-replicas: '0'}}
      status: {conditions: [Ready=True, Paused=True]}
      want: held
