# Roll out a new image, and wait for it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    kpatch.io/force: true
    kpatch.io/timeout: 5m
spec:
  template:
    spec:
      containers:
        - name: app
          image: web:2
