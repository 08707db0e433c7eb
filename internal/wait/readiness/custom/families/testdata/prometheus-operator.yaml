# Model-labelled objects, all at generation 2.
- apiVersion: monitoring.coreos.com/v1
  kind: Alertmanager
  cases:
    available:
      status: {conditions: [Available=True@2, Reconciled=True@2]}
      want: ready
    some pods down:
      status: {conditions: [Available=Degraded@2, Reconciled=True@2]}
      want: progressing
    not reconciled:
      status: {conditions: [Available=True@2, Reconciled=False/ReconciliationFailed@2]}
      want: failing
    paused:
      spec: {paused: true}
      want: held
- apiVersion: monitoring.coreos.com/v1
  kind: ServiceMonitor
  cases:
    no status:
      want: ready
    rejected:
      status: {bindings: [{conditions: [Accepted=False]}]}
      want: progressing
