apiVersion: v1
data:
  size: "0"
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-31T12:42:24Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:size: {}
    manager: helm
    operation: Apply
    time: "2026-12-31T12:42:24Z"
  name: settings
  uid: cb631fa7-241a-44a6-a71a-641de11ba4c1
