apiVersion: opentelemetry.io/v1alpha1
data:
  a: "2"
kind: TargetAllocator
metadata:
  creationTimestamp: "2026-12-31T12:42:25Z"
  managedFields:
  - apiVersion: opentelemetry.io/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:data: {}
    manager: helm
    operation: Apply
    time: "2026-12-31T12:42:25Z"
  - apiVersion: opentelemetry.io/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:a: {}
      f:metadata:
        f:annotations:
          ? f:undo.kpatch.io/f7b9b9bc-record=eyJ2ZXJzaW9uIjozLCJuYW1lIjoibWluZSIsIm1hbmFnZXIiOiJrcGF0Y2gtbWluZS05MTRhNTJmZiIsIm9iamVjdCI6InRhcmdldGFsbG9jYXRvci5vcGVudGVsZW1ldHJ5LmlvL21haW4iLCJhcGlWZXJzaW9uIjoib3BlbnRlbGVtZXRyeS5pby92MWFscGhhMSIsInNlcXVlbmNlIjoxLCJ0aW1lIjoiMjAyNi0xMi0zMVQxMjo0MjoyNS44MDlaIiwiY29tcGFuaW9uIjoia3BhdGNoLXVuZG8tNWIyNjMxNWYtMDkxZC00NzgwLTgxMDMtMWQ2MGVjNTRmNjhmLXRsdGJ3cmRoIiwib3JpZ2luIjoiZXhhbXBsZS5jb20vc2hvcC9pbmZyYSIsImZpbGUiOiJwYXRjaGVzLnlhbWwiLCJhcHBsaWVkQnkiOiJhZG1pbiIsImNvbW1pdCI6ImE0ZGQzMWQ1OWJmNDI1NDNjMDFhYWUzNGYxN2MyMmI4MDAwYjhhYTEiLCJzaW5jZSI6IjIwMjYtMTItMzFUMTI6NDI6MjUuNzg5WiIsIm93bmVycyI6W3sibWFuYWdlciI6ImhlbG0iLCJvcGVyYXRpb24iOiJBcHBseSIsImFwaVZlcnNpb24iOiJvcGVudGVsZW1ldHJ5LmlvL3YxYWxwaGExIn1dLCJmaWVsZHMiOlt7InBhdGgiOlsiZjpkYXRhIl0sImludGVudCI6InNldCIsImZvcm0iOiJtYXAifSx7InBhdGgiOlsiZjpkYXRhIiwiZjphIl0sImludGVudCI6InNldCIsIm93bmVycyI6WzBdfSx7InBhdGgiOlsiZjpkYXRhIiwiZjpiIl0sImludGVudCI6InJlbW92ZSIsIm93bmVycyI6WzBdfV19
          : {}
    manager: kpatch-mine-914a52ff
    operation: Apply
    time: "2026-12-31T12:42:25Z"
  name: main
  uid: 5b26315f-091d-4780-8103-1d60ec54f68f
---
apiVersion: v1
data:
  record: eyJ2ZXJzaW9uIjozLCJuYW1lIjoibWluZSIsIm1hbmFnZXIiOiJrcGF0Y2gtbWluZS05MTRhNTJmZiIsIm9iamVjdCI6InRhcmdldGFsbG9jYXRvci5vcGVudGVsZW1ldHJ5LmlvL21haW4iLCJhcGlWZXJzaW9uIjoib3BlbnRlbGVtZXRyeS5pby92MWFscGhhMSIsInNlcXVlbmNlIjoxLCJ0aW1lIjoiMjAyNi0xMi0zMVQxMjo0MjoyNS44MDlaIiwiZGlnZXN0IjoiZDZjMmY4MTk5NDI5NGQ0YTE3ZmJjZTk5YjI4ZTAxYjYiLCJvcmlnaW4iOiJleGFtcGxlLmNvbS9zaG9wL2luZnJhIiwiZmlsZSI6InBhdGNoZXMueWFtbCIsImFwcGxpZWRCeSI6ImFkbWluIiwiY29tbWl0IjoiYTRkZDMxZDU5YmY0MjU0M2MwMWFhZTM0ZjE3YzIyYjgwMDBiOGFhMSIsInNpbmNlIjoiMjAyNi0xMi0zMVQxMjo0MjoyNS43ODlaIiwidGV4dCI6eyJib2R5Ijp7ImRhdGEiOnsiYSI6IjIiLCJiIjpudWxsfX19LCJvd25lcnMiOlt7Im1hbmFnZXIiOiJoZWxtIiwib3BlcmF0aW9uIjoiQXBwbHkiLCJhcGlWZXJzaW9uIjoib3BlbnRlbGVtZXRyeS5pby92MWFscGhhMSJ9XSwiZmllbGRzIjpbeyJwYXRoIjpbImY6ZGF0YSJdLCJpbnRlbnQiOiJzZXQiLCJmb3JtIjoibWFwIiwiYmVmb3JlIjp7fSwiYWZ0ZXIiOnt9LCJzaGFyZWQiOlswXX0seyJwYXRoIjpbImY6ZGF0YSIsImY6YSJdLCJpbnRlbnQiOiJzZXQiLCJiZWZvcmUiOnsidmFsdWUiOiIxIn0sImFmdGVyIjp7InZhbHVlIjoiMiJ9LCJvd25lcnMiOlswXX0seyJwYXRoIjpbImY6ZGF0YSIsImY6YiJdLCJpbnRlbnQiOiJyZW1vdmUiLCJiZWZvcmUiOnsidmFsdWUiOiIxIn0sIm93bmVycyI6WzBdfV19
kind: Secret
metadata:
  creationTimestamp: "2026-12-31T12:42:25Z"
  labels:
    undo.kpatch.io/base: "260"
    undo.kpatch.io/target: 5b26315f-091d-4780-8103-1d60ec54f68f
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
          k:{"uid":"5b26315f-091d-4780-8103-1d60ec54f68f"}: {}
      f:type: {}
    manager: kpatch
    operation: Update
    time: "2026-12-31T12:42:25Z"
  name: kpatch-undo-5b26315f-091d-4780-8103-1d60ec54f68f-tltbwrdh
  ownerReferences:
  - apiVersion: opentelemetry.io/v1alpha1
    kind: TargetAllocator
    name: main
    uid: 5b26315f-091d-4780-8103-1d60ec54f68f
  uid: 9ceefd1b-f62a-421c-a9b0-16d097b639c6
type: kpatch.io/undo
