apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations: {kpatch.io/name: plain, kpatch.io/force: true}
spec:
  replicas: 2
  template:
    spec:
      containers:
        - {name: side, image: "side:2", env: [{name: LEVEL, value: debug}]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations: {kpatch.io/name: directives, kpatch.io/force: true}
spec:
  strategy: {type: Recreate, rollingUpdate: null}
  template:
    spec:
      containers:
        - name: app
          args: [{$patch: merge}, --new]
          env: [{name: DEBUG, $patch: delete}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations: {kpatch.io/name: same-list}
spec:
  template:
    spec:
      containers:
        - name: app
          args: [{$patch: merge}, --newer]
