apiVersion: v1
data:
  config.json: eyJ1c2VyIjogImFkbWluIiwgInBhc3N3b3JkIjogImZpcnN0In0=
kind: Secret
metadata:
  creationTimestamp: "2026-12-31T06:04:07Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:config.json: {}
    manager: helm
    operation: Apply
    time: "2026-12-31T06:04:07Z"
  name: login
  uid: c20fcb4d-e099-475a-a51b-d5b69a5f5097
type: Opaque
