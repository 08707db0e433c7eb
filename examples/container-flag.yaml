# Add a flag. The server treats args as one value, so without the directive the other flags would go.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: metrics-server
  namespace: kube-system
  annotations:
    kpatch.io/force: true
spec:
  template:
    spec:
      containers:
        - name: metrics-server
          args:
            - $patch: merge
            - --kubelet-insecure-tls
