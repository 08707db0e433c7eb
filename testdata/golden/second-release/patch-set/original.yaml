apiVersion: v1
data:
  Corefile: |
    .:53 {
        errors
        loop
    }
  a: "1"
  b: "1"
  config.yaml: |
    # The mode.
    mode: slow
    hosts: [a]
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-31T06:04:11Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:Corefile: {}
        f:a: {}
        f:b: {}
        f:config.yaml: {}
    manager: helm
    operation: Apply
    time: "2026-12-31T06:04:11Z"
  name: settings
  uid: cc107c58-f6f5-4f53-b965-34236f3e783d
