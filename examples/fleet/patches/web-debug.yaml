# A patch for staging alone. In every other context it is skipped.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    kpatch.io/contexts: staging
spec:
  template:
    spec:
      containers:
        - name: app
          env:
            - {name: LOG_LEVEL, value: debug}
