apiVersion: v1
data:
  legacy: b2xk
  password: Zmlyc3Q=
  user: YWRtaW4=
kind: Secret
metadata:
  creationTimestamp: "2026-12-27T13:10:33Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:legacy: {}
        f:password: {}
        f:user: {}
    manager: helm
    operation: Apply
    time: "2026-12-27T13:10:33Z"
  name: login
  uid: d9c30513-aca6-49c9-a504-c98396f7d8b3
type: Opaque
