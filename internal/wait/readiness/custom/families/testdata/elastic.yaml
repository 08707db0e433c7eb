# Model-labelled objects, all at generation 2.
- apiVersion: elasticsearch.k8s.elastic.co/v1
  kind: Elasticsearch
  cases:
    green:
      spec: &three {nodeSets: [{count: 1}, {count: 2}]}
      status: {phase: Ready, health: green, availableNodes: 3}
      want: ready
    a node short:
      spec: *three
      status: {phase: Ready, health: green, availableNodes: 2}
      want: 'progressing: 2 nodes'
    yellow:
      spec: *three
      status: {phase: Ready, health: yellow, availableNodes: 3}
      want: progressing
    yellow on a single node:
      spec: {nodeSets: [{count: 1}]}
      status: {phase: Ready, health: yellow, availableNodes: 1}
      want: ready
    invalid:
      status: {phase: Invalid}
      want: failed
- apiVersion: kibana.k8s.elastic.co/v1
  kind: Kibana
  cases:
    green:
      spec: {count: 1}
      status: {health: green, availableNodes: 1}
      want: ready
    scaling up:
      spec: {count: 2}
      status: {health: green, availableNodes: 1}
      want: progressing
