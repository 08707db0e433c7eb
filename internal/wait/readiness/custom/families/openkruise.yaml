# OpenKruise. A partition keeps some pods on the old revision.
- apiVersion: apps.kruise.io/v1alpha1
  kind: CloneSet
  held: spec.updateStrategy.paused
  current: >-
    has(status.observedGeneration) && cel.bind(want, spec.?replicas.orValue(1),
      ['replicas', 'availableReplicas'].all(n, status[?n].orValue(0) == want) &&
      status.?updatedReadyReplicas.orValue(0) >= status.?expectedUpdatedReplicas.orValue(want))
  message: &replicas >-
    '%d of %d replicas updated, %d available'.format([
      status.updatedReplicas, spec.?replicas.orValue(1), status.?availableReplicas.orValue(0)])
- apiVersion: apps.kruise.io/v1beta1
  kind: StatefulSet
  held: >-
    spec.updateStrategy.rollingUpdate.paused ||
    spec.updateStrategy.type == 'OnDelete' && status.availableReplicas == spec.replicas && status.updatedReplicas < spec.replicas
  current: >-
    has(status.observedGeneration) && cel.bind(want, spec.?replicas.orValue(1),
      ['replicas', 'availableReplicas'].all(n, status[?n].orValue(0) == want) &&
      status.?updatedReplicas.orValue(0) >= want - spec.?updateStrategy.rollingUpdate.partition.orValue(0))
  message: *replicas
- apiVersion: apps.kruise.io/v1alpha1
  kind: DaemonSet
  held: >-
    spec.updateStrategy.rollingUpdate.paused || spec.updateStrategy.type == 'OnDelete' &&
    status.numberAvailable == status.desiredNumberScheduled && status.?updatedNumberScheduled.orValue(0) < status.desiredNumberScheduled
  current: >-
    status.?numberAvailable.orValue(0) == status.desiredNumberScheduled &&
    status.?updatedNumberScheduled.orValue(0) >= status.desiredNumberScheduled - spec.?updateStrategy.rollingUpdate.partition.orValue(0)
  message: >-
    '%d of %d pods updated, %d available'.format([
      status.?updatedNumberScheduled.orValue(0), status.desiredNumberScheduled, status.?numberAvailable.orValue(0)])

- apiVersion: apps.kruise.io/v1alpha1
  kind: BroadcastJob
  held: spec.paused
  failed: status.phase == 'failed' || status.phase == 'completed' && status.failed > 0
  current: status.phase == 'completed'
# As with a CronJob, earlier runs say nothing about this spec.
- {apiVersion: apps.kruise.io/v1alpha1, kind: AdvancedCronJob, current: 'true'}

- apiVersion: rollouts.kruise.io/v1beta1
  kind: Rollout
  held: >-
    spec.disabled || spec.strategy.paused || status.phase == 'Progressing' && status.canaryStatus.currentStepState == 'StepPaused' &&
    !spec.strategy.canary.steps[status.canaryStatus.currentStepIndex - 1].?pause.duration.hasValue()
  current: status.phase == 'Healthy'
