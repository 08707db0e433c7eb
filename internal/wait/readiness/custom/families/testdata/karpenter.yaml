# Model-labelled objects, all at generation 2.
- apiVersion: karpenter.k8s.aws/v1
  kind: EC2NodeClass
  cases:
    parts first:
      status: {conditions: [SubnetsReady=True@2]}
      want: progressing
    ready:
      status: {conditions: [SubnetsReady=True@2, Ready=True@2]}
      want: ready
