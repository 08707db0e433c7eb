apiVersion: v1
data:
  size: "2"
kind: ConfigMap
metadata:
  annotations:
    undo.kpatch.io/07cedf6f-1: '{"version":3,"name":"mine","manager":"kpatch-mine-914a52ff","object":"configmap/settings","apiVersion":"v1","sequence":2,"time":"2026-12-31T12:42:24.46Z","companion":"kpatch-undo-cb631fa7-241a-44a6-a71a-641de11ba4c1-gw89mgf8","origin":"example.com/shop/infra","file":"patches.yaml","appliedBy":"admin","commit":"b19d936406bb499eb5095136c7e0ceabf823d162","since":"2026-12-31T12:42:24.447Z","owners":[{"manager":"helm","operation":"Apply","apiVersion":"v1"}],"fields":[{"path":["f:data","f:size"],"intent":"set","owners":[0]}]}'
  creationTimestamp: "2026-12-31T12:42:24Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:size: {}
      f:metadata:
        f:annotations:
          f:undo.kpatch.io/07cedf6f-1: {}
    manager: kpatch-mine-914a52ff
    operation: Apply
    time: "2026-12-31T12:42:24Z"
  name: settings
  uid: cb631fa7-241a-44a6-a71a-641de11ba4c1
---
apiVersion: v1
data:
  record: eyJ2ZXJzaW9uIjozLCJuYW1lIjoibWluZSIsIm1hbmFnZXIiOiJrcGF0Y2gtbWluZS05MTRhNTJmZiIsIm9iamVjdCI6ImNvbmZpZ21hcC9zZXR0aW5ncyIsImFwaVZlcnNpb24iOiJ2MSIsInNlcXVlbmNlIjoyLCJ0aW1lIjoiMjAyNi0xMi0zMVQxMjo0MjoyNC40NloiLCJkaWdlc3QiOiIxMzlhYjI4NjVlNGUwNmUyMmQ1MDNiZTUyYTg5MzBhMSIsIm9yaWdpbiI6ImV4YW1wbGUuY29tL3Nob3AvaW5mcmEiLCJmaWxlIjoicGF0Y2hlcy55YW1sIiwiYXBwbGllZEJ5IjoiYWRtaW4iLCJjb21taXQiOiJiMTlkOTM2NDA2YmI0OTllYjUwOTUxMzZjN2UwY2VhYmY4MjNkMTYyIiwic2luY2UiOiIyMDI2LTEyLTMxVDEyOjQyOjI0LjQ0N1oiLCJ0ZXh0Ijp7ImJvZHkiOnsiZGF0YSI6eyJzaXplIjoiMiJ9fX0sInByZXZpb3VzIjp7ImRpZ2VzdCI6ImM4Mzg3ZTJhN2UzNmVkM2Y2Zjk0NmM0YmFmZDQxMjJmIiwiY29tbWl0IjoiNGI2YzQyOTI1MjkwYjY4ZDUwNjEyYjdkZTYyOTNhZTQ4ZjQxMzU5YyIsInNpbmNlIjoiMjAyNi0xMi0zMVQxMjo0MjoyNC4zNDVaIiwidGV4dCI6eyJib2R5Ijp7ImRhdGEiOnsicGFzc3dvcmQiOiJmaXJzdC1wYXNzd29yZCJ9fX0sImNyZWRlbnRpYWxzIjpbImZpcnN0LXBhc3N3b3JkIl19LCJvd25lcnMiOlt7Im1hbmFnZXIiOiJoZWxtIiwib3BlcmF0aW9uIjoiQXBwbHkiLCJhcGlWZXJzaW9uIjoidjEifV0sImZpZWxkcyI6W3sicGF0aCI6WyJmOmRhdGEiLCJmOnNpemUiXSwiaW50ZW50Ijoic2V0IiwiYmVmb3JlIjp7InZhbHVlIjoiMCJ9LCJhZnRlciI6eyJ2YWx1ZSI6IjIifSwib3duZXJzIjpbMF19XX0=
kind: Secret
metadata:
  creationTimestamp: "2026-12-31T12:42:24Z"
  labels:
    undo.kpatch.io/base: "248"
    undo.kpatch.io/target: cb631fa7-241a-44a6-a71a-641de11ba4c1
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:record: {}
      f:metadata:
        f:labels:
          .: {}
          f:undo.kpatch.io/base: {}
          f:undo.kpatch.io/target: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"cb631fa7-241a-44a6-a71a-641de11ba4c1"}: {}
      f:type: {}
    manager: kpatch
    operation: Update
    time: "2026-12-31T12:42:24Z"
  name: kpatch-undo-cb631fa7-241a-44a6-a71a-641de11ba4c1-gw89mgf8
  ownerReferences:
  - apiVersion: v1
    kind: ConfigMap
    name: settings
    uid: cb631fa7-241a-44a6-a71a-641de11ba4c1
  uid: 998f36f2-c46c-4254-bc8f-ab4e3e7a0304
type: kpatch.io/undo
