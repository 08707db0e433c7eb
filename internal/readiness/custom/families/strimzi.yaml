# Strimzi. The state is a condition's type: Ready gives way to NotReady or ReconciliationPaused.
- apiVersion: kafka.strimzi.io/v1beta2
  held: condition('ReconciliationPaused').status == 'True'
  inProgress: condition('NotReady').status == 'True'
  current: condition('Ready').status == 'True'

# A proposal waits for a person to approve it, unless an annotation does.
- apiVersion: kafka.strimzi.io/v1beta2
  kind: KafkaRebalance
  held: >-
    condition('Stopped').status == 'True' || condition('ReconciliationPaused').status == 'True' ||
    condition('ProposalReady').status == 'True' &&
    metadata.?annotations['strimzi.io/rebalance-auto-approval'].orValue('') != 'true' &&
    metadata.?annotations['strimzi.io/rebalance'].orValue('') != 'approve'
  current: condition('Ready').status == 'True'

# A pool has no Ready of its own: that is on its Kafka.
- apiVersion: kafka.strimzi.io/v1beta2
  kind: KafkaNodePool
  current: has(status.observedGeneration) && status.?replicas.orValue(0) == spec.replicas
