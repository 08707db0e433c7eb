# Stop a cloud's StorageClass from being the default.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: gp2
  annotations:
    kpatch.io/force: true
    storageclass.kubernetes.io/is-default-class: "false"
