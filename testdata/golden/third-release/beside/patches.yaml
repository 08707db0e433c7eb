apiVersion: opentelemetry.io/v1alpha1
kind: TargetAllocator
metadata:
  name: main
  annotations: {kpatch.io/name: mine, kpatch.io/force: true}
data: {a: "2", b: null}
