apiVersion: v1
kind: Pod
metadata:
  name: web
  annotations: {kpatch.io/name: mine, kpatch.io/force: true, kpatch.io/subresource: resize}
spec: {containers: [{name: app, resources: {requests: {cpu: 200m}}}]}
