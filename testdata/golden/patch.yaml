apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations: {kpatch.io/name: deploy/web.yaml, kpatch.io/force: true}
spec:
  replicas: 3
  template:
    spec:
      containers:
        - name: app
          args: [{$patch: merge}, --new]
          env: [{name: DEBUG, $patch: delete}]
