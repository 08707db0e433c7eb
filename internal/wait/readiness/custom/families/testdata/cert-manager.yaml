# Model-labelled objects, all at generation 2.
- apiVersion: cert-manager.io/v1
  kind: Certificate
  cases:
    issued:
      status: {conditions: [Ready=True@2]}
      want: ready
    issued for the earlier spec:
      status: {conditions: [Ready=True@1]}
      want: progressing
    reissuing:
      status: {conditions: [Ready=True@2, Issuing=True@2]}
      want: progressing
    issuance failed:
      status: {conditions: [Ready=True@2, Issuing=False/Failed@2]}
      want: failed
    failed for the earlier spec:
      status: {conditions: [Ready=False@1, Issuing=False/Failed@1]}
      want: progressing
- apiVersion: cert-manager.io/v1
  kind: CertificateRequest
  cases:
    denied:
      status: {conditions: [Denied=True]}
      want: failed
- apiVersion: acme.cert-manager.io/v1
  kind: Order
  cases:
    ready is not done:
      status: {state: ready}
      want: progressing
    valid:
      status: {state: valid}
      want: ready
