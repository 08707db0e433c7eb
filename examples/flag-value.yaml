# Change one flag where it stands, whatever value it has, and never add the container.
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
          $patch: update
          args:
            - {$patch: merge, $key: "="}
            - --cert-dir=/var/run/certs
