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
    mode: fast
    hosts: [a]
kind: ConfigMap
metadata:
  annotations:
    undo.kpatch.io/e8fbce86-f64f-50fd-8eb8-16532e31cfe0: '{"version":2,"name":"mine","manager":"kpatch-mine-914a52ff","apiVersion":"v1","sequence":1,"time":"2026-12-31T06:04:08.785Z","digest":"9f9ba9894ca7abfb4248b7d7f0346dbc","owners":[{"manager":"helm","operation":"Apply","apiVersion":"v1"}],"fields":[{"path":["f:data","f:a"],"intent":"set","before":{"value":"1"},"after":{"value":"2"},"owners":[0]},{"path":["f:data","f:b"],"intent":"remove","before":{"value":"1"},"owners":[0]},{"path":["f:data","f:config.yaml"],"intent":"merge","before":{"sha256":"cd4f37903069d7dff084ad2121654a7d3730dd5a61f4048cb89683d9fe62c9fb"},"after":{"sha256":"f668a1c69b2ec3da3dafa432f06878b815b60e724394faadb5204b949e9bc637"},"text":{"format":"$yaml","patch":{"mode":"fast"},"change":{"keys":{"mode":{"before":{"value":"slow"},"after":{"value":"fast"}}}},"originals":[{"at":18,"size":4,"sum":"115dc3606fbf8691","left":"#
      The mode.\nmode: ","right":"\nhosts: [a]\n","text":"slow"}]},"owners":[0]}]}'
    undo.kpatch.io/pending: '{"version":1,"follows":"256","give":[{"manager":"kpatch-mine-914a52ff","operation":"Apply","apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{"f:a":{},"f:config.yaml":{}},"f:metadata":{"f:annotations":{"f:undo.kpatch.io/e8fbce86-f64f-50fd-8eb8-16532e31cfe0":{}}}}}],"removes":{}}'
  creationTimestamp: "2026-12-31T06:04:07Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:Corefile: {}
    manager: helm
    operation: Apply
    time: "2026-12-31T06:04:07Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:a: {}
        f:config.yaml: {}
      f:metadata:
        f:annotations:
          .: {}
          f:undo.kpatch.io/e8fbce86-f64f-50fd-8eb8-16532e31cfe0: {}
          f:undo.kpatch.io/pending: {}
    manager: kpatch-pending
    operation: Update
    time: "2026-12-31T06:04:09Z"
  name: settings
  uid: 9f4e9fdd-6750-49e2-a910-93a883436591
