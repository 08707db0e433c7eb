# Argo Rollouts, Workflows, Events and CD, which share one API group.

# Available stays True during a rollout and after an abort, so the phase decides. Versions before 1.0 have none.
# A pause is at rest only if it takes a person to end it.
- apiVersion: argoproj.io/v1alpha1
  kind: Rollout
  held: >-
    !status.?abort.orValue(false) && (spec.paused || status.pauseConditions.exists(p,
      p.reason.startsWith('Inconclusive') ||
      p.reason == 'BlueGreenPause' && !spec.strategy.blueGreen.autoPromotionEnabled ||
      p.reason == 'CanaryPauseStep' && !has(spec.strategy.canary.steps[status.currentStepIndex].pause.duration)))
  inProgress: >-
    has(spec.workloadRef) &&
    metadata.annotations['rollout.argoproj.io/workload-generation'] != status.?workloadObservedGeneration.orValue('')
  failed: >-
    status.phase == 'Degraded' || status.abort || condition('InvalidSpec').status == 'True' ||
    condition('Progressing').reason in ['ProgressDeadlineExceeded', 'RolloutAborted']
  failing: condition('ReplicaFailure').status == 'True'
  current: >-
    has(status.phase) ? status.phase == 'Healthy' :
    condition('Progressing').reason == 'NewReplicaSetAvailable' &&
    ['replicas', 'updatedReplicas', 'availableReplicas'].all(n, status[?n].orValue(0) == spec.?replicas.orValue(1))
  message: >-
    '%s%s, %d of %d replicas updated, %d available'.format([status.phase, has(status.message) ? ': ' + status.message : '',
      status.?updatedReplicas.orValue(0), spec.?replicas.orValue(1), status.?availableReplicas.orValue(0)])
- &analysis
  apiVersion: argoproj.io/v1alpha1
  kind: AnalysisRun
  failed: status.phase in ['Failed', 'Error', 'Inconclusive']
  current: status.phase == 'Successful'
- {<<: *analysis, kind: Experiment}

- apiVersion: argoproj.io/v1alpha1
  kind: Workflow
  held: spec.suspend
  failed: status.phase in ['Failed', 'Error']
  current: status.phase == 'Succeeded'
# As with a CronJob, earlier runs say nothing about this spec.
- apiVersion: argoproj.io/v1alpha1
  kind: CronWorkflow
  failed: condition('SpecError').status == 'True'
  failing: condition('SubmissionError').status == 'True'
  current: condition('SubmissionError').status != 'True'

- &events
  apiVersion: argoproj.io/v1alpha1
  kind: EventBus
  failing: status.conditions.exists(c, c.status == 'False' && c.reason.matches('Failed|Invalid'))
  current: condition('Deployed').status == 'True' && status.conditions.all(c, c.status == 'True')
- {<<: *events, kind: EventSource}
- {<<: *events, kind: Sensor}

# comparedTo is the part of the spec that the sync status is about, and so stands in for a generation.
# Where sources is given, source is ignored. The copy of a destination can have both a name and a server.
# Without automated sync, OutOfSync lasts until a person syncs.
- apiVersion: argoproj.io/v1alpha1
  kind: Application
  stale: >-
    cel.bind(seen, status.sync.comparedTo,
      (size(spec.?sources.orValue([])) > 0 ?
        compact(spec.sources, ['valuesObject']) != compact(seen.?sources.orValue([]), ['valuesObject']) :
        has(seen.sources) && size(seen.sources) > 0 || compact(spec.source, ['valuesObject']) != compact(seen.source, ['valuesObject'])) ||
      spec.destination[?'namespace'].orValue('') != seen.destination[?'namespace'].orValue('') ||
      ['name', 'server'].exists(key, spec.destination[key] != '' && spec.destination[key] != seen.destination[?key].orValue('')))
  held: >-
    !has(self.operation) && (status.health.status == 'Suspended' ||
      status.health.status == 'Healthy' && status.sync.status == 'OutOfSync' &&
      !(status.?operationState.phase.orValue('') in ['Failed', 'Error']) &&
      (!spec.?syncPolicy.automated.hasValue() || spec.syncPolicy.automated.enabled == false))
  inProgress: has(self.operation) || status.operationState.phase in ['Running', 'Terminating']
  failed: >-
    status.conditions.exists(c, c.type == 'InvalidSpecError') ||
    status.sync.status == 'Synced' && status.health.status == 'Degraded' ||
    status.sync.status != 'Synced' && status.operationState.phase in ['Failed', 'Error']
  failing: status.conditions.exists(c, c.type.endsWith('Error'))
  current: status.sync.status == 'Synced' && status.health.status == 'Healthy'
  message: >-
    ([status.sync.status + ' and ' + status.health.status] + status.?conditions.orValue([]).map(c, c.message) +
      (status.?operationState.phase.orValue('') in ['Failed', 'Error'] ? [status.operationState.message] : [])).join(': ')
- apiVersion: argoproj.io/v1alpha1
  kind: ApplicationSet
  inProgress: condition('RolloutProgressing').status == 'True'
  failing: condition('ErrorOccurred').status == 'True'
  current: condition('ResourcesUpToDate').status == 'True' && condition('ErrorOccurred').status != 'True'
