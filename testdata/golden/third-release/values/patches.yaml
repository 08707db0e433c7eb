apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations: {kpatch.io/name: mine}
data: {hook: "https://hooks.example/second", key: very-secret-1}
