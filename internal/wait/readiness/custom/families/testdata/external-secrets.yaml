# Model-labelled objects, all at generation 2.
- apiVersion: external-secrets.io/v1
  kind: ExternalSecret
  cases:
    synced:
      status: {syncedResourceVersion: 2-ab, conditions: [Ready=True]}
      want: ready
    synced before the patch:
      status: &old {syncedResourceVersion: 1-ab, conditions: [Ready=True]}
      want: progressing
    never refreshed:
      spec: {refreshInterval: 0s}
      status: *old
      want: ready
    created once:
      spec: {refreshPolicy: CreatedOnce}
      status: *old
      want: ready
    provider error:
      status: {conditions: [Ready=False/SecretSyncedError]}
      want: failing
- apiVersion: external-secrets.io/v1
  kind: ClusterExternalSecret
  cases:
    recovered:
      status: {conditions: [NotReady=True, Ready=True]}
      want: 'ready: Ready=True'
    one namespace failed:
      status: {failedNamespaces: [{namespace: a}], conditions: [Ready=True, PartiallyReady=True]}
      want: 'progressing: namespace a'
