# Add a line to Argo CD's RBAC policy. Each team can have a patch of its own for the same string.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-rbac-cm
  annotations:
    kpatch.io/force: true
data:
  policy.csv:
    $lines:
      - g, sre, role:admin
