# Model-labelled objects, all at generation 2.
- apiVersion: networking.istio.io/v1
  kind: VirtualService
  cases:
    no status:
      want: ready
    analysis error:
      status: {validationMessages: [{level: ERROR}]}
      want: progressing
