# Model-labelled objects, all at generation 2.
- apiVersion: argoproj.io/v1alpha1
  kind: Rollout
  cases:
    an analysis that a person must judge:
      status: {phase: Paused, pauseConditions: [{reason: InconclusiveAnalysisRun}]}
      want: held
    an experiment that a person must judge:
      status: {phase: Paused, pauseConditions: [{reason: InconclusiveExperiment}]}
      want: held
    words that the rule does not count:
      status: {phase: Progressing, conditions: [Degraded=True/Error]}
      want: progressing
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
      want: stale
    other Helm values:
      spec: {source: {helm: {valuesObject: {debug: false}}}}
      status: {health: {status: Healthy}, sync: {status: Synced, comparedTo: {source: {helm: {valuesObject: {}}}}}}
      want: stale
    zero values that the copy leaves out:
      spec: {source: {targetRevision: v1, directory: {recurse: false}}}
      status: *synced
      want: ready
    another path in one of the sources:
      spec: {sources: [{path: a}, {path: c}]}
      status: &several {health: {status: Healthy}, sync: {status: Synced, comparedTo: {source: {repoURL: ''}, sources: [{path: a}, {path: b}]}}}
      want: stale
    the same sources:
      spec: {sources: [{path: a}, {path: b}]}
      status: *several
      want: ready
    another namespace:
      spec: {destination: {name: prod, namespace: new}}
      status: &placed {health: {status: Healthy}, sync: {status: Synced, comparedTo: {destination: {name: prod, server: url, namespace: old}}}}
      want: stale
    another cluster:
      spec: {destination: {name: test, namespace: old}}
      status: *placed
      want: stale
    a server that the controller looked up:
      spec: {destination: {name: prod, namespace: old}}
      status: *placed
      want: ready
    out of sync with the earlier source:
      spec: {source: {path: new}}
      status: {health: {status: Healthy}, sync: {status: OutOfSync, comparedTo: {source: {path: old}}}}
      want: stale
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
