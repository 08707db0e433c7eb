apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations: {kpatch.io/name: mine, kpatch.io/force: true, kpatch.io/reason: the winter sale}
data: {a: '2', b: null}
