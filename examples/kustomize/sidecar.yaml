# A patch as kustomize has them, with a placeholder for a name:
#
#   kpatch apply deploy/web --type strategic -f examples/kustomize/sidecar.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: not-important
spec:
  template:
    spec:
      containers:
        - name: proxy
          image: proxy:1
