# Switch to Recreate, which the server accepts only if rollingUpdate goes in the same write.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: metrics-server
  namespace: kube-system
  annotations:
    kpatch.io/force: true
spec:
  strategy:
    type: Recreate
    rollingUpdate: null
