apiVersion: v1
data:
  app.yaml: |
    level: info
    mode: 0644
  size: "1"
kind: ConfigMap
metadata:
  annotations:
    undo.kpatch.io/144be9ed-1: '{"version":3,"name":"mine","manager":"kpatch-mine-914a52ff","object":"configmap/settings","apiVersion":"v1","sequence":3,"time":"2026-12-31T12:42:23.891Z","digest":"2e8e46ceca180821633f4978fe4e7f8f","origin":"example.com/shop/infra","file":"patches.yaml","appliedBy":"admin","commit":"1ef761e1ae028e9c2fb89a4cb15e676322c47cb1","since":"2026-12-31T12:42:23.64Z","text":{"yaml":"{\"data\":
      {\"app.yaml\": {\"$yaml\": {\"mode\": 0644}}, \"size\": \"1\"}}"},"undone":{"digest":"139ab2865e4e06e22d503be52a8930a1","commit":"472373e6201c8a531ad00c184136eed54ffdd9b6","since":"2026-12-31T12:42:23.776Z"},"owners":[{"manager":"helm","operation":"Apply","apiVersion":"v1"}],"fields":[{"path":["f:data","f:app.yaml"],"intent":"merge","before":{"sha256":"bc4974a5282d4ab456e4715fc8e35964b0862a5a98ef2eda7583859fc016c727"},"after":{"sha256":"b07a934ab7a71e9c4c874ff8fc65b4e35ea3b4dab9d20e88166f0148d9b8571c"},"text":{"format":"$yaml","patch":{"mode":420},"spellings":[{"keys":["mode"],"text":"0644"}],"change":{"keys":{"mode":{"after":{"value":420}}}},"originals":[{"at":12,"size":11,"sum":"1a9fe4294f69788a","left":"level:
      info\n"}]},"owners":[0]},{"path":["f:data","f:size"],"intent":"set","before":{"value":"0"},"after":{"value":"1"},"owners":[0]}]}'
  creationTimestamp: "2026-12-31T12:42:23Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:app.yaml: {}
        f:size: {}
      f:metadata:
        f:annotations:
          f:undo.kpatch.io/144be9ed-1: {}
    manager: kpatch-mine-914a52ff
    operation: Apply
    time: "2026-12-31T12:42:23Z"
  name: settings
  uid: 19864b9b-38ee-4763-8436-ef4bfeeb108c
