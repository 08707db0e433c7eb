# Flux follows the conventions, except for the objects that no controller reconciles.
- apiVersion: source.toolkit.fluxcd.io/v1
  kind: HelmRepository
  held: spec.suspend
  inProgress: condition('Reconciling').status == 'True'
  failed: condition('Stalled').status == 'True'
  failing: condition('Ready').status == 'False'
  current: condition('Ready').status == 'True' || spec.type == 'oci' && condition('Ready').status == ''
