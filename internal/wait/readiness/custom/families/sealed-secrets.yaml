# Sealed Secrets. Synced is the only condition. It is False when the controller cannot decrypt or write the Secret.
- apiVersion: bitnami.com/v1alpha1
  kind: SealedSecret
  failed: condition('Synced').status == 'False'
  current: condition('Synced').status == 'True'
