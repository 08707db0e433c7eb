# Model-labelled objects, all at generation 2.
- apiVersion: argoproj.io/v1alpha1
  kind: Rollout
  cases:
    new:
      want: progressing
    healthy:
      spec: {replicas: 2}
      status: {observedGeneration: '2', phase: Healthy, updatedReplicas: 2, availableReplicas: 2}
      want: 'ready: Healthy, 2 of 2 replicas updated'
    healthy before the patch:
      status: {observedGeneration: '1', phase: Healthy}
      want: stale
    available in mid-rollout:
      status: {phase: Progressing, conditions: [Available=True]}
      want: progressing
    aborted:
      status: {phase: Degraded, abort: true, message: metric failed, conditions: [Available=True]}
      want: 'failed: metric failed'
    timed pause:
      spec: {strategy: {canary: {steps: [{pause: {duration: 1m}}]}}}
      status: &step {phase: Paused, currentStepIndex: 0, pauseConditions: [{reason: CanaryPauseStep}]}
      want: progressing
    pause until promoted:
      spec: {strategy: {canary: {steps: [{pause: {}}]}}}
      status: *step
      want: held
    blue-green, promoted by a person:
      spec: {strategy: {blueGreen: {autoPromotionEnabled: false}}}
      status: &preview {phase: Paused, pauseConditions: [{reason: BlueGreenPause}]}
      want: held
    blue-green, promoted by a timer:
      spec: {strategy: {blueGreen: {autoPromotionSeconds: 30}}}
      status: *preview
      want: progressing
    referenced workload not seen:
      metadata: {annotations: {rollout.argoproj.io/workload-generation: '5'}}
      spec: {workloadRef: {name: web}}
      status: {phase: Healthy, workloadObservedGeneration: '4'}
      want: progressing
    before phases:
      status: {replicas: 1, updatedReplicas: 1, availableReplicas: 1, conditions: [Progressing=True/NewReplicaSetAvailable]}
      want: ready
- apiVersion: argoproj.io/v1alpha1
  kind: Experiment
  cases:
    running:
      status: {phase: Running}
      want: progressing
    inconclusive:
      status: {phase: Inconclusive}
      want: failed
    successful:
      status: {phase: Successful}
      want: ready
- apiVersion: argoproj.io/v1alpha1
  kind: Workflow
  cases:
    running:
      status: {phase: Running}
      want: progressing
    succeeded:
      status: {phase: Succeeded}
      want: ready
    error:
      status: {phase: Error}
      want: failed
- apiVersion: argoproj.io/v1alpha1
  kind: CronWorkflow
  cases:
    never run:
      want: ready
    bad schedule:
      status: {conditions: [SpecError=True]}
      want: failed
- apiVersion: argoproj.io/v1alpha1
  kind: Sensor
  cases:
    deployed:
      status: {conditions: [Deployed=True, TriggersProvided=True]}
      want: ready
    no triggers:
      status: {conditions: [Deployed=True, TriggersProvided=False]}
      want: progressing
- apiVersion: argoproj.io/v1alpha1
  kind: Application
  cases:
    synced:
      spec: {source: {targetRevision: v1}}
      status: &synced {health: {status: Healthy}, sync: {status: Synced, comparedTo: {source: {targetRevision: v1}}}}
      want: 'ready: Synced and Healthy'
    synced to the earlier revision:
      spec: {source: {targetRevision: v2}}
      status: *synced
      want: progressing
    sync requested:
      operation: {sync: {}}
      status: *synced
      want: progressing
    waiting for a manual sync:
      status: &behind {health: {status: Healthy}, sync: {status: OutOfSync}}
      want: held
    waiting for an automated sync:
      spec: {syncPolicy: {automated: {}}}
      status: *behind
      want: progressing
    degraded:
      status: {health: {status: Degraded}, sync: {status: Synced}}
      want: failed
    sync failed:
      status: {health: {status: Healthy}, sync: {status: OutOfSync}, operationState: {phase: Failed, message: hook failed}}
      want: 'failed: hook failed'
- apiVersion: argoproj.io/v1alpha1
  kind: ApplicationSet
  cases:
    up to date:
      status: {conditions: [ErrorOccurred=False, ResourcesUpToDate=True]}
      want: ready
    rolling out:
      status: {conditions: [ResourcesUpToDate=True, RolloutProgressing=True]}
      want: progressing
    bad generator:
      status: {conditions: [ErrorOccurred=True/ApplicationGenerationFromParamsError]}
      want: failing
