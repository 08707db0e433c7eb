apiVersion: v1
data:
  a: "2"
  c: "1"
  d: "2"
kind: ConfigMap
metadata:
  annotations:
    undo.kpatch.io/ede59ca3-6a40-5fcd-a148-b7144681dc61: '{"version":1,"name":"settings","manager":"kpatch-settings-40f53061","apiVersion":"v1","sequence":1,"time":"2026-12-27T13:10:42.003Z","digest":"9cf987288f13c6fa0d014b83abb5348b","owners":[{"manager":"helm","operation":"Apply","apiVersion":"v1"}],"fields":[{"path":["f:data","f:a"],"intent":"set","before":{"value":"1"},"after":{"value":"2"},"owners":[0]},{"path":["f:data","f:b"],"intent":"remove","before":{"value":"1"},"owners":[0]},{"path":["f:data","f:d"],"intent":"set","after":{"value":"2"}}]}'
    undo.kpatch.io/pending: '{"version":1,"give":[{"manager":"kpatch-settings-40f53061","operation":"Apply","apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{"f:a":{},"f:d":{}},"f:metadata":{"f:annotations":{"f:undo.kpatch.io/ede59ca3-6a40-5fcd-a148-b7144681dc61":{}}}}}]}'
  creationTimestamp: "2026-12-27T13:10:41Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:c: {}
    manager: helm
    operation: Apply
    time: "2026-12-27T13:10:41Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:a: {}
        f:d: {}
      f:metadata:
        f:annotations:
          .: {}
          f:undo.kpatch.io/ede59ca3-6a40-5fcd-a148-b7144681dc61: {}
          f:undo.kpatch.io/pending: {}
    manager: kpatch-pending
    operation: Update
    time: "2026-12-27T13:10:42Z"
  name: settings
  uid: e4680bfa-b51a-4904-9586-9756ca3370e8
