# Change an image that the add-on's installer owns.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: coredns
  namespace: kube-system
  annotations:
    kpatch.io/force: true
spec:
  template:
    spec:
      containers:
        - name: coredns
          image: coredns:1.12.1
