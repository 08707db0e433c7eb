# AWS Controllers for Kubernetes. After ACK.Terminal the controller does nothing until the spec changes.
- apiVersion: '*.services.k8s.aws/*'
  failed: condition('ACK.Terminal').status == 'True'
  current: condition('ACK.ResourceSynced').status == 'True' && condition('ACK.Recoverable').status != 'True'
  message: >-
    status.conditions.map(c, [c.type + '=' + c.status, ?c.?message].join(': ')).join(', ')
