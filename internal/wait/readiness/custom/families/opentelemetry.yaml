# OpenTelemetry Operator. statusReplicas reads "ready/all". A sidecar has no pods of its own, and so no count.
- apiVersion: opentelemetry.io/v1beta1
  kind: OpenTelemetryCollector
  held: spec.managementState == 'unmanaged'
  current: >-
    has(status.version) && (spec.?mode.orValue('') == 'sidecar' ||
      cel.bind(counts, status.scale.statusReplicas.split('/'), counts[0] == counts[1]))
  message: status.scale.statusReplicas + ' pods ready'
- {apiVersion: opentelemetry.io/v1alpha1, kind: Instrumentation, current: 'true'}
