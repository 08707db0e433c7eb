# Model-labelled objects, all at generation 2.
- apiVersion: policy.open-cluster-management.io/v1
  kind: ConfigurationPolicy
  cases:
    compliant:
      status: {compliant: Compliant, lastEvaluatedGeneration: 2}
      want: ready
    compliant before the patch:
      status: {compliant: Compliant, lastEvaluatedGeneration: 1}
      want: progressing
    not compliant:
      status: {compliant: NonCompliant}
      want: 'progressing: NonCompliant'
