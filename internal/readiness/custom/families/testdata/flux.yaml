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
