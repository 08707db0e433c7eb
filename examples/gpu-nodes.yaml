# Label and taint every Node of a pool, and keep the taints that each has.
apiVersion: v1
kind: Node
metadata:
  annotations:
    kpatch.io/selector: pool=gpu
    kpatch.io/force: true
  labels:
    team: ml
spec:
  taints:
    - $patch: merge
    - {key: dedicated, value: ml, effect: NoSchedule}
