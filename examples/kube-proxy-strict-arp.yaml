# Set one value in kube-proxy's configuration, as MetalLB needs it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: kube-proxy
  namespace: kube-system
  annotations:
    kpatch.io/force: true
data:
  config.conf:
    $yaml:
      ipvs:
        strictARP: true
