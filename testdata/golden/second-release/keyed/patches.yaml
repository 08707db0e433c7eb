apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations: {kpatch.io/name: mine, kpatch.io/force: true}
spec: {template: {spec: {containers: [{name: app, args: [{$patch: merge, $key: '='}, --level=debug]}]}}}
