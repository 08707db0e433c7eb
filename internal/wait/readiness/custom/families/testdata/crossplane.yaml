# Model-labelled objects, all at generation 2.
- apiVersion: s3.aws.upbound.io/v1beta1
  kind: Bucket
  cases:
    available:
      status: {conditions: [Ready=True, Synced=True]}
      want: ready
    only synced:
      status: {conditions: [Synced=True]}
      want: progressing
    update refused:
      status: {conditions: [Ready=True, Synced=False/ReconcileError]}
      want: failing
    paused:
      metadata: {annotations: {crossplane.io/paused: 'true'}}
      want: held
- apiVersion: aws.upbound.io/v1beta1
  kind: ProviderConfig
  cases:
    no status:
      want: ready
- apiVersion: pkg.crossplane.io/v1
  kind: Function
  cases:
    healthy:
      status: {conditions: [Installed=True, Healthy=True]}
      want: ready
    unpacking a new version:
      status: {conditions: [Installed=False, Healthy=True]}
      want: progressing
- apiVersion: pkg.crossplane.io/v1
  kind: ProviderRevision
  cases:
    runtime down:
      status: {conditions: [RevisionHealthy=True, RuntimeHealthy=False]}
      want: progressing
- apiVersion: apiextensions.crossplane.io/v1
  kind: CompositeResourceDefinition
  cases:
    established:
      status: {conditions: [Established=True]}
      want: ready
    claim not offered:
      spec: {claimNames: {kind: Db}}
      status: {conditions: [Established=True]}
      want: progressing
- apiVersion: apiextensions.crossplane.io/v1
  kind: Composition
  cases:
    no status:
      want: ready
