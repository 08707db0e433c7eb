# Prometheus Operator. Available can be Degraded, when only some pods are ready.
- &server
  apiVersion: monitoring.coreos.com/v1
  kind: Prometheus
  held: spec.paused
  inProgress: status.updatedReplicas < status.replicas
  failing: condition('Reconciled').status == 'False'
  current: condition('Available').status == 'True' && condition('Reconciled').status == 'True'
- {<<: *server, kind: PrometheusAgent}
- {<<: *server, kind: Alertmanager}
- {<<: *server, kind: ThanosRuler}

# Monitors, probes, rules and configurations are only read. Newer versions can report a server that rejects one.
- apiVersion: monitoring.coreos.com/v1
  current: >-
    status.?bindings.orValue([]).all(b, b.?conditions.orValue([]).all(c, c.type != 'Accepted' || c.status == 'True'))
