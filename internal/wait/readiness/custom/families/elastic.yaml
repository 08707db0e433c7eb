# Elastic Cloud on Kubernetes.

# Yellow means that replica shards are unassigned. That is as good as it gets on a single node.
# CEL has no sum, so the nodes are counted by listing them.
- apiVersion: elasticsearch.k8s.elastic.co/v1
  kind: Elasticsearch
  held: &unmanaged metadata.annotations['eck.k8s.elastic.co/managed'] == 'false'
  failed: status.phase == 'Invalid'
  current: >-
    status.phase == 'Ready' && (status.health == 'green' || status.health == 'yellow' && status.availableNodes == 1) &&
    (!has(spec.nodeSets) || status.availableNodes == spec.nodeSets.map(set, lists.range(set.?count.orValue(0))).flatten().size())
  message: >-
    'phase is %s, health is %s, %d nodes available'.format([status.phase, status.health, status.?availableNodes.orValue(0)])

- &application
  apiVersion: kibana.k8s.elastic.co/v1
  held: *unmanaged
  inProgress: status.availableNodes < spec.count || status.availableNodes < status.expectedNodes
  current: status.health == 'green'
- {<<: *application, apiVersion: agent.k8s.elastic.co/v1alpha1}
- {<<: *application, apiVersion: apm.k8s.elastic.co/v1}
- {<<: *application, apiVersion: beat.k8s.elastic.co/v1beta1}
- {<<: *application, apiVersion: enterprisesearch.k8s.elastic.co/v1}
- {<<: *application, apiVersion: logstash.k8s.elastic.co/v1alpha1}
- {<<: *application, apiVersion: maps.k8s.elastic.co/v1alpha1}
