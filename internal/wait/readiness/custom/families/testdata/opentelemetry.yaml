# Model-labelled objects, all at generation 2.
- apiVersion: opentelemetry.io/v1beta1
  kind: OpenTelemetryCollector
  cases:
    starting:
      status: {version: '1', scale: {statusReplicas: 1/2}}
      want: 'progressing: 1/2'
    ready:
      status: {version: '1', scale: {statusReplicas: 2/2}}
      want: ready
    sidecar:
      spec: {mode: sidecar}
      status: {version: '1'}
      want: ready
