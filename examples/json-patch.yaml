# A JSON patch that names its own target. It appends once, however often it is applied.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: metrics-server
  namespace: kube-system
  annotations:
    kpatch.io/force: true
$jsonPatch:
  - {op: test, path: /spec/template/spec/containers/0/name, value: metrics-server}
  - {op: add, path: /spec/template/spec/containers/0/args/-, value: --metric-resolution=30s}
