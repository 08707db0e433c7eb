apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations: {kpatch.io/name: mine, kpatch.io/force: true}
data: {size: "2"}
