apiVersion: v1
data:
  app.yaml: |
    level: info
  size: "0"
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-31T12:42:22Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:app.yaml: {}
        f:size: {}
    manager: helm
    operation: Apply
    time: "2026-12-31T12:42:22Z"
  name: settings
  uid: bf32b1d6-a7f5-4770-909f-4423ddee61f0
