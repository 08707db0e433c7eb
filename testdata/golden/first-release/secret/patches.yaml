apiVersion: v1
kind: Secret
metadata:
  name: login
  annotations: {kpatch.io/name: rotate, kpatch.io/force: true}
data: {legacy: null}
stringData: {password: second}
