# Add a line and a server block to CoreDNS's Corefile. Apply it with --restart, so that the pods prove that it works.
apiVersion: v1
kind: ConfigMap
metadata:
  name: coredns
  namespace: kube-system
  annotations:
    kpatch.io/force: true
data:
  Corefile:
    $lines:
      - text: rewrite name db.example db.shop.svc.cluster.local
        after: '^\s*ready$'
      - |
        corp.example:53 {
            forward . 10.0.0.2
        }
