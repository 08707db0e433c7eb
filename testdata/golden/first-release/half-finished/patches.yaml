apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations: {kpatch.io/name: settings, kpatch.io/force: true}
data: {a: "2", b: null, d: "2"}
