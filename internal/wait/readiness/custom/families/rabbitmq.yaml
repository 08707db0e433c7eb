# RabbitMQ Cluster Operator. The kinds of the Messaging Topology Operator follow the conventions.
- apiVersion: rabbitmq.com/v1beta1
  kind: RabbitmqCluster
  held: metadata.labels['rabbitmq.com/pauseReconciliation'] == 'true' || spec.replicas == 0
  failing: condition('ReconcileSuccess').status == 'False' && condition('ReconcileSuccess').reason.matches('Error|Failed')
  current: >-
    ['AllReplicasReady', 'ClusterAvailable'].all(name, condition(name).status == 'True') &&
    condition('ReconcileSuccess').status in ['True', '']
