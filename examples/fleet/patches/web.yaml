# One patch for every cluster, each with its own values. In examples/fleet:
#   kpatch apply -f patches/ --values values/common.yaml --values 'values/{context}.yaml' --contexts staging --contexts 'prod-*' --batch 1,100%
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    kpatch.io/force: true
spec:
  replicas: {$value: "${replicas}"}
  template:
    spec:
      containers:
        - name: app
          image: {$value: "${image.name}:${image.tag}"}
          env:
            - {name: CLUSTER, value: {$value: "${context}"}}
