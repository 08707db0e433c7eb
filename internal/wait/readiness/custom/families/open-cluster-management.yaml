# Open Cluster Management's policies. An enforced one is NonCompliant until it has done its work.
- &policy
  apiVersion: policy.open-cluster-management.io/v1
  kind: Policy
  held: spec.disabled
  inProgress: status.lastEvaluatedGeneration < metadata.generation
  current: status.compliant == 'Compliant'
  message: status.compliant
- {<<: *policy, kind: ConfigurationPolicy}
- {<<: *policy, kind: CertificatePolicy}
- {<<: *policy, kind: OperatorPolicy}
