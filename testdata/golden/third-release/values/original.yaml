apiVersion: v1
data:
  size: "0"
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-31T23:10:37Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:size: {}
    manager: helm
    operation: Apply
    time: "2026-12-31T23:10:37Z"
  name: settings
  uid: fe826b36-442f-4230-8251-a329fe3b419a
