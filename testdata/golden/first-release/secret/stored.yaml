apiVersion: v1
data:
  password: c2Vjb25k
  user: YWRtaW4=
kind: Secret
metadata:
  annotations:
    undo.kpatch.io/09f15dcb-23c8-51b3-adfa-d4ed540db539: '{"version":1,"name":"rotate","manager":"kpatch-rotate-307e5241","apiVersion":"v1","sequence":1,"time":"2026-12-27T13:10:34.319Z","companion":"kpatch-undo-d9c30513-aca6-49c9-a504-c98396f7d8b3-kk4kz86h","owners":[{"manager":"helm","operation":"Apply","apiVersion":"v1"}],"fields":[{"path":["f:data","f:legacy"],"intent":"remove","owners":[0]},{"path":["f:data","f:password"],"intent":"set","owners":[0]}]}'
  creationTimestamp: "2026-12-27T13:10:33Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:user: {}
    manager: helm
    operation: Apply
    time: "2026-12-27T13:10:33Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:password: {}
      f:metadata:
        f:annotations:
          f:undo.kpatch.io/09f15dcb-23c8-51b3-adfa-d4ed540db539: {}
    manager: kpatch-rotate-307e5241
    operation: Apply
    time: "2026-12-27T13:10:34Z"
  name: login
  uid: d9c30513-aca6-49c9-a504-c98396f7d8b3
type: Opaque
---
apiVersion: v1
data:
  record: eyJ2ZXJzaW9uIjoxLCJuYW1lIjoicm90YXRlIiwibWFuYWdlciI6ImtwYXRjaC1yb3RhdGUtMzA3ZTUyNDEiLCJhcGlWZXJzaW9uIjoidjEiLCJzZXF1ZW5jZSI6MSwidGltZSI6IjIwMjYtMTItMjdUMTM6MTA6MzQuMzE5WiIsImRpZ2VzdCI6IjM0MThlNzRiNGU5M2JjZTJhNTk4YThkMWQ4Nzg5M2MzIiwib3duZXJzIjpbeyJtYW5hZ2VyIjoiaGVsbSIsIm9wZXJhdGlvbiI6IkFwcGx5IiwiYXBpVmVyc2lvbiI6InYxIn1dLCJmaWVsZHMiOlt7InBhdGgiOlsiZjpkYXRhIiwiZjpsZWdhY3kiXSwiaW50ZW50IjoicmVtb3ZlIiwiYmVmb3JlIjp7InZhbHVlIjoiYjJ4ayJ9LCJvd25lcnMiOlswXX0seyJwYXRoIjpbImY6ZGF0YSIsImY6cGFzc3dvcmQiXSwiaW50ZW50Ijoic2V0IiwiYmVmb3JlIjp7InZhbHVlIjoiWm1seWMzUT0ifSwiYWZ0ZXIiOnsidmFsdWUiOiJjMlZqYjI1ayJ9LCJvd25lcnMiOlswXX1dfQ==
kind: Secret
metadata:
  creationTimestamp: "2026-12-27T13:10:34Z"
  labels:
    undo.kpatch.io/base: "226"
    undo.kpatch.io/target: d9c30513-aca6-49c9-a504-c98396f7d8b3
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
          k:{"uid":"d9c30513-aca6-49c9-a504-c98396f7d8b3"}: {}
      f:type: {}
    manager: kpatch
    operation: Update
    time: "2026-12-27T13:10:34Z"
  name: kpatch-undo-d9c30513-aca6-49c9-a504-c98396f7d8b3-kk4kz86h
  ownerReferences:
  - apiVersion: v1
    kind: Secret
    name: login
    uid: d9c30513-aca6-49c9-a504-c98396f7d8b3
  uid: 944206d9-e3ac-4d80-a7d5-b1e7ea2b0d10
type: kpatch.io/undo
