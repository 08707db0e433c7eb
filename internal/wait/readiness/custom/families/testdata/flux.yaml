# Model-labelled objects, all at generation 2.
- apiVersion: source.toolkit.fluxcd.io/v1
  kind: HelmRepository
  cases:
    OCI:
      spec: {type: oci}
      want: ready
    HTTP, not fetched yet:
      want: progressing
    suspended:
      spec: {suspend: true}
      status: {observedGeneration: 1}
      want: held
    a failure that leaves the generation behind:
      status: {observedGeneration: 1, conditions: [Reconciling=True/ProgressingWithRetry@2, Ready=False/AuthenticationFailed@2]}
      want: failing
    a failure of the earlier generation:
      status: {observedGeneration: 1, conditions: [Reconciling=True@2, Ready=False/AuthenticationFailed@1]}
      want: stale
