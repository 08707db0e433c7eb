# Renumber a named port. Ports are identified by their number, so the old entry goes and a new one comes.
apiVersion: v1
kind: Service
metadata:
  name: web
  annotations:
    kpatch.io/force: true
spec:
  ports:
    - {port: 80, $patch: delete}
    - {name: http, port: 8000, targetPort: 8080}
