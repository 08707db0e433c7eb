apiVersion: v1
data:
  config.json: eyJ1c2VyIjogImFkbWluIiwgInBhc3N3b3JkIjogInNlY29uZCJ9
kind: Secret
metadata:
  annotations:
    undo.kpatch.io/e8fbce86-f64f-50fd-8eb8-16532e31cfe0: '{"version":2,"name":"mine","manager":"kpatch-mine-914a52ff","apiVersion":"v1","sequence":1,"time":"2026-12-31T06:04:08.789Z","companion":"kpatch-undo-c20fcb4d-e099-475a-a51b-d5b69a5f5097-5rqflrk7","owners":[{"manager":"helm","operation":"Apply","apiVersion":"v1"}],"fields":[{"path":["f:data","f:config.json"],"intent":"merge","owners":[0]}]}'
  creationTimestamp: "2026-12-31T06:04:07Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:config.json: {}
      f:metadata:
        f:annotations:
          f:undo.kpatch.io/e8fbce86-f64f-50fd-8eb8-16532e31cfe0: {}
    manager: kpatch-mine-914a52ff
    operation: Apply
    time: "2026-12-31T06:04:09Z"
  name: login
  uid: c20fcb4d-e099-475a-a51b-d5b69a5f5097
type: Opaque
---
apiVersion: v1
data:
  record: eyJ2ZXJzaW9uIjoyLCJuYW1lIjoibWluZSIsIm1hbmFnZXIiOiJrcGF0Y2gtbWluZS05MTRhNTJmZiIsImFwaVZlcnNpb24iOiJ2MSIsInNlcXVlbmNlIjoxLCJ0aW1lIjoiMjAyNi0xMi0zMVQwNjowNDowOC43ODlaIiwiZGlnZXN0IjoiNGUzMjg4MDViZTU5ZTlhNDhhNTgxNzkyYjRlZjdmYTYiLCJvd25lcnMiOlt7Im1hbmFnZXIiOiJoZWxtIiwib3BlcmF0aW9uIjoiQXBwbHkiLCJhcGlWZXJzaW9uIjoidjEifV0sImZpZWxkcyI6W3sicGF0aCI6WyJmOmRhdGEiLCJmOmNvbmZpZy5qc29uIl0sImludGVudCI6Im1lcmdlIiwiYmVmb3JlIjp7InNoYTI1NiI6IjkyNWRjM2NkODI0YTYxNzg3ZDg0NGI1MWM4YmJhZTQ3ZWIyOWY3Mjg4MGNmZjRmZjY0NDM1NmIzM2U0ODFjZTAifSwiYWZ0ZXIiOnsic2hhMjU2IjoiNjVlMTk5ZDgyMTgxODFlZmJhODJlNzlmYTZjNDJmNDkwMzI4NjZkNjIwYTllOGU2OGJmM2NkYTlkOWJhYTk1OCJ9LCJ0ZXh0Ijp7ImZvcm1hdCI6IiRqc29uIiwicGF0Y2giOnsicGFzc3dvcmQiOiJzZWNvbmQifSwiYmFzZTY0Ijp0cnVlLCJzZWNyZXQiOnRydWUsImNoYW5nZSI6eyJrZXlzIjp7InBhc3N3b3JkIjp7ImJlZm9yZSI6eyJ2YWx1ZSI6ImZpcnN0In0sImFmdGVyIjp7InZhbHVlIjoic2Vjb25kIn19fX0sIm9yaWdpbmFscyI6W3siYXQiOjMxLCJzaXplIjo2LCJzdW0iOiIxNjM2N2FhY2I2N2E0YTAxIiwibGVmdCI6IjogXCJhZG1pblwiLCBcInBhc3N3b3JkXCI6IFwiIiwicmlnaHQiOiJcIn0iLCJ0ZXh0IjoiZmlyc3QifV19LCJvd25lcnMiOlswXX1dfQ==
kind: Secret
metadata:
  creationTimestamp: "2026-12-31T06:04:09Z"
  labels:
    undo.kpatch.io/base: "254"
    undo.kpatch.io/target: c20fcb4d-e099-475a-a51b-d5b69a5f5097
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
          k:{"uid":"c20fcb4d-e099-475a-a51b-d5b69a5f5097"}: {}
      f:type: {}
    manager: kpatch
    operation: Update
    time: "2026-12-31T06:04:09Z"
  name: kpatch-undo-c20fcb4d-e099-475a-a51b-d5b69a5f5097-5rqflrk7
  ownerReferences:
  - apiVersion: v1
    kind: Secret
    name: login
    uid: c20fcb4d-e099-475a-a51b-d5b69a5f5097
  uid: c48701c0-d3b2-466a-87e5-0dea8ab23714
type: kpatch.io/undo
