# External Secrets Operator. Stores follow the conventions.

# syncedResourceVersion starts with the generation that was synced. A secret that is fetched only once never catches up.
- &synced
  apiVersion: external-secrets.io/v1
  kind: ExternalSecret
  inProgress: >-
    !status.syncedResourceVersion.startsWith(string(metadata.generation) + '-') &&
    spec.?refreshPolicy.orValue('') != 'CreatedOnce' &&
    (spec.?refreshPolicy.orValue('') == 'OnChange' || !spec.?refreshInterval.orValue('1h').matches('^(0[hms]?)+$'))
  failing: condition('Ready').reason in ['SecretSyncedError', 'Errored']
  current: condition('Ready').status == 'True'
- {<<: *synced, kind: PushSecret}

# Older versions append Ready, PartiallyReady or NotReady and leave the earlier ones in place.
- apiVersion: external-secrets.io/v1
  kind: ClusterExternalSecret
  inProgress: size(status.failedNamespaces) > 0
  current: condition('Ready').status == 'True'
  message: >-
    status.failedNamespaces.map(n, 'namespace ' + n['namespace'] + ': ' + n.?reason.orValue('failed')).join('; ')

# Generators are only read.
- apiVersion: generators.external-secrets.io/v1alpha1
  current: 'true'
