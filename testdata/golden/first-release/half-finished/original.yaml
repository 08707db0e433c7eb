apiVersion: v1
data:
  a: "1"
  b: "1"
  c: "1"
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-27T13:10:41Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:a: {}
        f:b: {}
        f:c: {}
    manager: helm
    operation: Apply
    time: "2026-12-27T13:10:41Z"
  name: settings
  uid: e4680bfa-b51a-4904-9586-9756ca3370e8
