# Model-labelled objects, all at generation 2.
- apiVersion: kafka.strimzi.io/v1beta2
  kind: Kafka
  cases:
    ready with a warning:
      status: {observedGeneration: 2, conditions: [Warning=True, Ready=True]}
      want: ready
    creating:
      status: {conditions: [NotReady=True/Creating]}
      want: progressing
    exception:
      status: {conditions: [NotReady=True/InvalidResourceException]}
      want: failing
    paused:
      status: {conditions: [ReconciliationPaused=True]}
      want: held
- apiVersion: kafka.strimzi.io/v1beta2
  kind: KafkaRebalance
  cases:
    proposal:
      status: {conditions: [ProposalReady=True]}
      want: held
    proposal approved:
      metadata: {annotations: {strimzi.io/rebalance: approve}}
      status: {conditions: [ProposalReady=True]}
      want: progressing
- apiVersion: kafka.strimzi.io/v1beta2
  kind: KafkaNodePool
  cases:
    scaled:
      spec: {replicas: 3}
      status: {observedGeneration: 2, replicas: 3}
      want: 'unverified: Kafka'
    scaling:
      spec: {replicas: 5}
      status: {observedGeneration: 2, replicas: 3}
      want: 'progressing: 3 of 5'
