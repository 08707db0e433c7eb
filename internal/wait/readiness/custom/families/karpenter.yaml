# Karpenter. The conditions that make up Ready appear before it does.
- &ready
  apiVersion: karpenter.sh/v1
  kind: NodePool
  failing: condition('ValidationSucceeded').status == 'False'
  current: condition('Ready').status == 'True'
- {<<: *ready, kind: NodeClaim}
- {<<: *ready, apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass}
- {<<: *ready, apiVersion: karpenter.azure.com/v1beta1, kind: AKSNodeClass}
