apiVersion: v1
kind: Secret
metadata:
  name: login
  annotations: {kpatch.io/name: mine, kpatch.io/force: true}
stringData: {config.json: {$json: {password: second}}}
