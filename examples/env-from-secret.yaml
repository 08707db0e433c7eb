# Take an environment variable from a Secret in place of a literal value.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    kpatch.io/force: true
spec:
  template:
    spec:
      containers:
        - name: app
          env:
            - name: DATABASE_PASSWORD
              value: null
              valueFrom:
                secretKeyRef: {name: web, key: database-password}
