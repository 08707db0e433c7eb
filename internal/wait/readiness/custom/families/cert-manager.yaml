# cert-manager. Issuers follow the conventions.

# Ready stays True from the old certificate while a new one is issued. After a failed issuance the next try is an hour away.
- apiVersion: cert-manager.io/v1
  kind: Certificate
  inProgress: condition('Issuing').status == 'True'
  failed: condition('Issuing').status == 'False' && condition('Issuing').reason in ['Failed', 'Denied']
  current: condition('Ready').status == 'True'
- apiVersion: cert-manager.io/v1
  kind: CertificateRequest
  failed: >-
    condition('Denied').status == 'True' || condition('InvalidRequest').status == 'True' || condition('Ready').reason == 'Failed'
  current: condition('Ready').status == 'True'
# Orders and Challenges carry the states of ACME, where "ready" comes before "valid".
- apiVersion: acme.cert-manager.io/v1
  failed: status.state in ['invalid', 'expired', 'errored']
  current: status.state == 'valid'
