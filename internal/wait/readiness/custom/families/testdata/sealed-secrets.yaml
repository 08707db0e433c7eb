# Model-labelled objects, all at generation 2.
- apiVersion: bitnami.com/v1alpha1
  kind: SealedSecret
  cases:
    unsealed:
      status: {observedGeneration: 2, conditions: [Synced=True]}
      want: ready
    wrong key:
      status: {observedGeneration: 2, conditions: [Synced=False]}
      want: failed
    wrong key before the patch:
      status: {observedGeneration: 1, conditions: [Synced=False]}
      want: stale
