# Remove a pod-template annotation. Removing what another manager owns needs force too.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: coredns
  namespace: kube-system
  annotations:
    kpatch.io/force: true
spec:
  template:
    metadata:
      annotations:
        eks.amazonaws.com/compute-type: null
