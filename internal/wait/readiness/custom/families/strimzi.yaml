# Strimzi. The state is a condition's type: Ready gives way to NotReady or ReconciliationPaused.
- apiVersion: kafka.strimzi.io/v1beta2
  held: condition('ReconciliationPaused').status == 'True'
  inProgress: condition('NotReady').status == 'True'
  failing: &failing >-
    ['NotReady', 'Ready'].exists(name, condition(name).reason.matches('(Exception|Error)$|^Invalid|^NotSupported$'))
  current: condition('Ready').status == 'True'

# A proposal waits for a person to approve it, unless an annotation does.
- apiVersion: kafka.strimzi.io/v1beta2
  kind: KafkaRebalance
  held: >-
    condition('Stopped').status == 'True' || condition('ReconciliationPaused').status == 'True' ||
    condition('ProposalReady').status == 'True' &&
    metadata.?annotations['strimzi.io/rebalance-auto-approval'].orValue('') != 'true' &&
    metadata.?annotations['strimzi.io/rebalance'].orValue('') != 'approve'
  failing: *failing
  current: condition('Ready').status == 'True'

# A pool's status is written before its pods roll, and has no Ready: that is on its Kafka.
- apiVersion: kafka.strimzi.io/v1beta2
  kind: KafkaNodePool
  unverified: has(status.observedGeneration) && status.?replicas.orValue(0) == spec.replicas
  current: 'false'
  message: >-
    '%d of %d nodes assigned; only the Kafka resource shows whether they run, so wait for that too'.format([
      status.?replicas.orValue(0), spec.replicas])
