apiVersion: opentelemetry.io/v1alpha1
data:
  a: "1"
  b: "1"
kind: TargetAllocator
metadata:
  creationTimestamp: "2026-12-31T12:42:25Z"
  managedFields:
  - apiVersion: opentelemetry.io/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:a: {}
        f:b: {}
    manager: helm
    operation: Apply
    time: "2026-12-31T12:42:25Z"
  name: main
  uid: 5b26315f-091d-4780-8103-1d60ec54f68f
