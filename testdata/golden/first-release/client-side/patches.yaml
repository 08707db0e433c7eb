apiVersion: v1
kind: Service
metadata:
  name: web
  labels: {tier: null, team: shop}
  annotations: {kpatch.io/name: ports, kpatch.io/force: true}
spec:
  ports:
    - {port: 80, targetPort: 8081}
    - {port: 9090, $patch: delete}
