apiVersion: v1
data:
  app.yaml: |
    level: info
  size: "2"
kind: ConfigMap
metadata:
  annotations:
    undo.kpatch.io/503384b4-1: '{"version":3,"name":"mine","manager":"kpatch-mine-914a52ff","object":"configmap/settings","apiVersion":"v1","sequence":2,"time":"2026-12-31T12:42:22.974Z","digest":"139ab2865e4e06e22d503be52a8930a1","origin":"example.com/shop/infra","file":"patches.yaml","appliedBy":"admin","commit":"bfd9ca6da427b096de75b71b0cc49dde64971a0a","since":"2026-12-31T12:42:22.96Z","text":{"body":{"data":{"size":"2"}}},"previous":{"digest":"2e8e46ceca180821633f4978fe4e7f8f","commit":"d575e8524d5e54946227a8568483ae8737a1ecd7","since":"2026-12-31T12:42:22.791Z","takenFrom":["helm"],"text":{"yaml":"{\"data\":
      {\"app.yaml\": {\"$yaml\": {\"mode\": 0644}}, \"size\": \"1\"}}"}},"owners":[{"manager":"helm","operation":"Apply","apiVersion":"v1"}],"fields":[{"path":["f:data","f:size"],"intent":"set","before":{"value":"0"},"after":{"value":"2"},"owners":[0]}]}'
  creationTimestamp: "2026-12-31T12:42:22Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:app.yaml: {}
    manager: helm
    operation: Apply
    time: "2026-12-31T12:42:22Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:size: {}
      f:metadata:
        f:annotations:
          f:undo.kpatch.io/503384b4-1: {}
    manager: kpatch-mine-914a52ff
    operation: Apply
    time: "2026-12-31T12:42:23Z"
  name: settings
  uid: bf32b1d6-a7f5-4770-909f-4423ddee61f0
