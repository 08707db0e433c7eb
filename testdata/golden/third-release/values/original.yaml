apiVersion: v1
data:
  size: "0"
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-31T22:35:16Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:size: {}
    manager: helm
    operation: Apply
    time: "2026-12-31T22:35:16Z"
  name: settings
  uid: 84e7883a-31e4-4ad9-8d5e-6ec9659619b5
