apiVersion: v1
data:
  Corefile: |
    .:53 {
        errors
        loop
    }
  a: "2"
  config.yaml: |
    # The mode.
    mode: slow
    hosts: [a]
kind: ConfigMap
metadata:
  annotations:
    undo.kpatch.io/e8fbce86-f64f-50fd-8eb8-16532e31cfe0: '{"version":1,"name":"mine","manager":"kpatch-mine-914a52ff","apiVersion":"v1","sequence":1,"time":"2026-12-31T06:04:12.217Z","digest":"afaf47f06d1fde1af7c98bdeb8bb85e7","reason":"the
      winter sale","patchSet":"shop/platform","owners":[{"manager":"helm","operation":"Apply","apiVersion":"v1"}],"fields":[{"path":["f:data","f:a"],"intent":"set","before":{"value":"1"},"after":{"value":"2"},"owners":[0]},{"path":["f:data","f:b"],"intent":"remove","before":{"value":"1"},"owners":[0]}]}'
  creationTimestamp: "2026-12-31T06:04:11Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:Corefile: {}
        f:config.yaml: {}
    manager: helm
    operation: Apply
    time: "2026-12-31T06:04:11Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:a: {}
      f:metadata:
        f:annotations:
          f:undo.kpatch.io/e8fbce86-f64f-50fd-8eb8-16532e31cfe0: {}
    manager: kpatch-mine-914a52ff
    operation: Apply
    time: "2026-12-31T06:04:12Z"
  name: settings
  uid: cc107c58-f6f5-4f53-b965-34236f3e783d
---
apiVersion: v1
data:
  objects: '{"version":1,"objects":[{"apiVersion":"v1","kind":"ConfigMap","namespace":"shop","names":["settings"]}]}'
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-31T06:04:12Z"
  labels:
    kpatch.io/patch-set: platform
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:objects: {}
      f:metadata:
        f:labels:
          .: {}
          f:kpatch.io/patch-set: {}
    manager: kpatch
    operation: Update
    time: "2026-12-31T06:04:12Z"
  name: kpatch-set-platform
  uid: 7a0402f3-6fab-4b94-8b13-be218ff9ab0b
