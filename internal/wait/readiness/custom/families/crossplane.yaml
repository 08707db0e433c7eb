# Crossplane and Upbound's providers. Composite resources and claims have groups of their own, and follow the conventions.

# Ready describes the external resource, and Synced whether the last change reached it.
- &managed
  apiVersion: '*.crossplane.io/*'
  held: &paused metadata.annotations['crossplane.io/paused'] == 'true'
  inProgress: condition('LastAsyncOperation').status == 'False' || condition('AsyncOperation').status == 'False'
  failing: condition('Synced').reason == 'ReconcileError' || condition('LastAsyncOperation').status == 'False'
  current: condition('Ready').status == 'True' && condition('Synced').status in ['True', '']
- {<<: *managed, apiVersion: '*.upbound.io/*'}

# A package must be Installed and Healthy. Its revisions report their health under one of three names.
- &package
  apiVersion: pkg.crossplane.io/v1
  kind: Provider
  held: *paused
  current: condition('Installed').status == 'True' && condition('Healthy').status == 'True'
- {<<: *package, kind: Configuration}
- {<<: *package, kind: Function}
- &revision
  apiVersion: pkg.crossplane.io/v1
  kind: ProviderRevision
  held: spec.desiredState == 'Inactive'
  current: >-
    'True' in [condition('Healthy').status, condition('RevisionHealthy').status] && condition('RuntimeHealthy').status in ['True', '']
- {<<: *revision, kind: ConfigurationRevision}
- {<<: *revision, kind: FunctionRevision}

- apiVersion: apiextensions.crossplane.io/v1
  kind: CompositeResourceDefinition
  current: condition('Established').status == 'True' && (!has(spec.claimNames) || condition('Offered').status == 'True')
- apiVersion: ops.crossplane.io/v1alpha1
  kind: Operation
  failed: condition('Succeeded').status == 'False'
  current: condition('Succeeded').status == 'True'

# Configuration, which often has no status at all.
- &configuration
  apiVersion: apiextensions.crossplane.io/v1
  current: status.?conditions.orValue([]).all(c, c.status == 'True')
- {<<: *configuration, apiVersion: pkg.crossplane.io/v1}
- {<<: *configuration, apiVersion: ops.crossplane.io/v1alpha1}
- {<<: *configuration, apiVersion: '*.crossplane.io/*', kind: StoreConfig}
- {<<: *configuration, apiVersion: '*.crossplane.io/*', kind: ProviderConfig}
- {<<: *configuration, apiVersion: '*.crossplane.io/*', kind: ClusterProviderConfig}
- {<<: *configuration, apiVersion: '*.crossplane.io/*', kind: ProviderConfigUsage}
- {<<: *configuration, apiVersion: '*.upbound.io/*', kind: StoreConfig}
- {<<: *configuration, apiVersion: '*.upbound.io/*', kind: ProviderConfig}
- {<<: *configuration, apiVersion: '*.upbound.io/*', kind: ClusterProviderConfig}
- {<<: *configuration, apiVersion: '*.upbound.io/*', kind: ProviderConfigUsage}
