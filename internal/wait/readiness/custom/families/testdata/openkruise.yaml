# Model-labelled objects, all at generation 2.
- apiVersion: apps.kruise.io/v1alpha1
  kind: CloneSet
  cases:
    partitioned:
      spec: {replicas: 4}
      status: {observedGeneration: 2, replicas: 4, availableReplicas: 4, updatedReadyReplicas: 1, expectedUpdatedReplicas: 1}
      want: ready
    updating:
      spec: {replicas: 4}
      status: {observedGeneration: 2, replicas: 4, availableReplicas: 4, updatedReplicas: 1, updatedReadyReplicas: 1}
      want: 'progressing: 1 of 4'
- apiVersion: apps.kruise.io/v1beta1
  kind: StatefulSet
  cases:
    partitioned:
      spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}
      status: &one {observedGeneration: 2, replicas: 3, availableReplicas: 3, updatedReplicas: 1}
      want: ready
    updating:
      spec: {replicas: 3}
      status: *one
      want: progressing
    on delete:
      spec: {replicas: 3, updateStrategy: {type: OnDelete}}
      status: *one
      want: held
- apiVersion: apps.kruise.io/v1alpha1
  kind: DaemonSet
  cases:
    updating:
      status: {desiredNumberScheduled: 2, numberAvailable: 2, updatedNumberScheduled: 1}
      want: 'progressing: 1 of 2'
    updated:
      status: {desiredNumberScheduled: 2, numberAvailable: 2, updatedNumberScheduled: 2}
      want: ready
- apiVersion: apps.kruise.io/v1alpha1
  kind: BroadcastJob
  cases:
    running:
      status: {phase: running}
      want: progressing
    failed on a node:
      status: {phase: completed, failed: 1}
      want: failed
- apiVersion: rollouts.kruise.io/v1beta1
  kind: Rollout
  cases:
    pause until approved:
      spec: {strategy: {canary: {steps: [{pause: {}}]}}}
      status: &step {phase: Progressing, canaryStatus: {currentStepIndex: 1, currentStepState: StepPaused}}
      want: held
    timed pause:
      spec: {strategy: {canary: {steps: [{pause: {duration: 60}}]}}}
      status: *step
      want: progressing
