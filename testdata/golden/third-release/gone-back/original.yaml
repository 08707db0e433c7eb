apiVersion: v1
data:
  app.yaml: |
    level: info
  size: "0"
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-31T12:42:23Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:app.yaml: {}
        f:size: {}
    manager: helm
    operation: Apply
    time: "2026-12-31T12:42:23Z"
  name: settings
  uid: 19864b9b-38ee-4763-8436-ef4bfeeb108c
