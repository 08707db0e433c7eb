# Let a role into an EKS cluster. EKS may add node roles and rewrite the text meanwhile: revert takes out only this one.
apiVersion: v1
kind: ConfigMap
metadata:
  name: aws-auth
  namespace: kube-system
  annotations:
    kpatch.io/force: true
data:
  mapRoles:
    $yaml:
      - {$patch: merge, $key: rolearn}
      - rolearn: arn:aws:iam::111122223333:role/ci
        username: ci
        groups: [deployers]
