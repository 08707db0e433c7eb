# A file for kubectl patch --patch-file, which has nothing but the fields:
#
#   kpatch apply deploy/web --type strategic --patch-file examples/kustomize/limits.yaml
spec:
  template:
    spec:
      containers:
        - name: app
          resources:
            limits: {memory: 1Gi}
