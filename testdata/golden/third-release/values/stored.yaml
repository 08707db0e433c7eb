apiVersion: v1
data:
  hook: https://hooks.example/second
  key: very-secret-1
  size: "0"
kind: ConfigMap
metadata:
  annotations:
    undo.kpatch.io/cf3a6b44-1: '{"version":3,"name":"mine","manager":"kpatch-mine-914a52ff","object":"configmap/settings","apiVersion":"v1","sequence":2,"time":"2026-12-31T23:10:37.221Z","companion":"kpatch-undo-fe826b36-442f-4230-8251-a329fe3b419a-q7x5r67c","origin":"example.com/shop/infra","file":"patches.yaml","appliedBy":"admin","commit":"3d9b37b41bd22e5da192cfd1471a0d6fc2d193c8","since":"2026-12-31T23:10:37.206Z","fields":[{"path":["f:data","f:hook"],"intent":"set"},{"path":["f:data","f:key"],"intent":"set","credential":true}]}'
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
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:hook: {}
        f:key: {}
      f:metadata:
        f:annotations:
          f:undo.kpatch.io/cf3a6b44-1: {}
    manager: kpatch-mine-914a52ff
    operation: Apply
    time: "2026-12-31T23:10:37Z"
  name: settings
  uid: fe826b36-442f-4230-8251-a329fe3b419a
---
apiVersion: v1
data:
  record: eyJ2ZXJzaW9uIjozLCJuYW1lIjoibWluZSIsIm1hbmFnZXIiOiJrcGF0Y2gtbWluZS05MTRhNTJmZiIsIm9iamVjdCI6ImNvbmZpZ21hcC9zZXR0aW5ncyIsImFwaVZlcnNpb24iOiJ2MSIsInNlcXVlbmNlIjoyLCJ0aW1lIjoiMjAyNi0xMi0zMVQyMzoxMDozNy4yMjFaIiwiZGlnZXN0IjoiYjcxOWQ1M2E1ZTQwZGI0MzczNjIyNmE2Zjk2ZmRmMmEiLCJvcmlnaW4iOiJleGFtcGxlLmNvbS9zaG9wL2luZnJhIiwiZmlsZSI6InBhdGNoZXMueWFtbCIsImFwcGxpZWRCeSI6ImFkbWluIiwiY29tbWl0IjoiM2Q5YjM3YjQxYmQyMmU1ZGExOTJjZmQxNDcxYTBkNmZjMmQxOTNjOCIsImdpdmVuIjoiNmQ5YzAwZjcwZGY1Iiwic2luY2UiOiIyMDI2LTEyLTMxVDIzOjEwOjM3LjIwNloiLCJ0ZXh0Ijp7ImJvZHkiOnsiZGF0YSI6eyJob29rIjoiaHR0cHM6Ly9ob29rcy5leGFtcGxlL3NlY29uZCIsImtleSI6InZlcnktc2VjcmV0LTEifX19LCJjcmVkZW50aWFscyI6WyJ2ZXJ5LXNlY3JldC0xIl0sImZyb21FbnZpcm9ubWVudCI6WyJodHRwczovL2hvb2tzLmV4YW1wbGUvc2Vjb25kIiwidmVyeS1zZWNyZXQtMSJdLCJwcmV2aW91cyI6eyJkaWdlc3QiOiIwMWM1MDhhY2VjZmM2ZjcxMTEzYzFjODY3NWI5ODcwZSIsImNvbW1pdCI6IjNkOWIzN2I0MWJkMjJlNWRhMTkyY2ZkMTQ3MWEwZDZmYzJkMTkzYzgiLCJzaW5jZSI6IjIwMjYtMTItMzFUMjM6MTA6MzcuMTQxWiIsInRleHQiOnsiYm9keSI6eyJkYXRhIjp7Imhvb2siOiJodHRwczovL2hvb2tzLmV4YW1wbGUvZmlyc3QiLCJrZXkiOiJ2ZXJ5LXNlY3JldC0xIn19fSwiY3JlZGVudGlhbHMiOlsidmVyeS1zZWNyZXQtMSJdLCJmcm9tRW52aXJvbm1lbnQiOlsiaHR0cHM6Ly9ob29rcy5leGFtcGxlL2ZpcnN0IiwidmVyeS1zZWNyZXQtMSJdfSwiZmllbGRzIjpbeyJwYXRoIjpbImY6ZGF0YSIsImY6aG9vayJdLCJpbnRlbnQiOiJzZXQiLCJhZnRlciI6eyJ2YWx1ZSI6Imh0dHBzOi8vaG9va3MuZXhhbXBsZS9zZWNvbmQifX0seyJwYXRoIjpbImY6ZGF0YSIsImY6a2V5Il0sImludGVudCI6InNldCIsImFmdGVyIjp7InZhbHVlIjoidmVyeS1zZWNyZXQtMSJ9LCJjcmVkZW50aWFsIjp0cnVlfV19
kind: Secret
metadata:
  creationTimestamp: "2026-12-31T23:10:37Z"
  labels:
    undo.kpatch.io/base: "229"
    undo.kpatch.io/target: fe826b36-442f-4230-8251-a329fe3b419a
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
          k:{"uid":"fe826b36-442f-4230-8251-a329fe3b419a"}: {}
      f:type: {}
    manager: kpatch
    operation: Update
    time: "2026-12-31T23:10:37Z"
  name: kpatch-undo-fe826b36-442f-4230-8251-a329fe3b419a-q7x5r67c
  ownerReferences:
  - apiVersion: v1
    kind: ConfigMap
    name: settings
    uid: fe826b36-442f-4230-8251-a329fe3b419a
  uid: 9e0d4d58-d4f7-43e7-9114-0dfe777ea234
type: kpatch.io/undo
