apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: reader
  annotations: {kpatch.io/name: mine, kpatch.io/force: true}
rules:
- $patch: merge
- {apiGroups: [example.com], resources: [others], verbs: [get]}
- {$patch: delete, resources: [things-3]}
