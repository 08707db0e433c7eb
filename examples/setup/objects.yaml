# Stand-ins for what a cloud or a chart would have installed, for the demo and the tests to patch.
# They are meant for the test cluster (make cluster), never for a real one.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: aws-node, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: aws-node}
  template:
    metadata:
      labels: {app: aws-node}
    spec:
      nodeSelector: {kubelet.test/node: "true"}
      containers:
        - name: aws-node
          image: cni:1.19
          env:
            - {name: WARM_ENI_TARGET, value: "1"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: coredns, namespace: kube-system}
data:
  Corefile: |
    .:53 {
        errors
        ready
        kubernetes cluster.local in-addr.arpa ip6.arpa {
           pods insecure
        }
        forward . /etc/resolv.conf
        cache 30
    }
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: coredns, namespace: kube-system}
spec:
  replicas: 2
  selector:
    matchLabels: {app: coredns}
  template:
    metadata:
      labels: {app: coredns}
      annotations: {eks.amazonaws.com/compute-type: ec2}
    spec:
      containers:
        - name: coredns
          image: coredns:1.11.4
          volumeMounts: [{name: config, mountPath: /etc/coredns}]
      volumes:
        - {name: config, configMap: {name: coredns}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: aws-auth, namespace: kube-system}
data:
  mapRoles: |
    - rolearn: arn:aws:iam::111122223333:role/nodes
      username: system:node:{{EC2PrivateDNSName}}
      groups:
        - system:bootstrappers
        - system:nodes
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kube-proxy, namespace: kube-system}
data:
  config.conf: |-
    apiVersion: kubeproxy.config.k8s.io/v1alpha1
    kind: KubeProxyConfiguration
    ipvs:
      scheduler: ""
      strictARP: false
    mode: ipvs
---
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-rbac-cm}
data:
  policy.csv: |
    g, developers, role:readonly
---
apiVersion: v1
kind: ConfigMap
metadata: {name: trusted-ca}
data:
  ca-bundle.crt: |
    -----BEGIN CERTIFICATE-----
    VGhlIGZpcnN0IGNlcnRpZmljYXRlLg==
    -----END CERTIFICATE-----
---
apiVersion: v1
kind: Secret
metadata: {name: registries}
type: kubernetes.io/dockerconfigjson
data:
  .dockerconfigjson: eyJhdXRocyI6e319
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: metrics-server, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: metrics-server}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    metadata:
      labels: {app: metrics-server}
    spec:
      containers:
        - name: metrics-server
          image: metrics-server:0.8
          args: [--cert-dir=/tmp, --secure-port=10250]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: app
          image: web:1
          readinessProbe:
            httpGet: {path: /ready, port: 8080}
          env:
            - {name: DATABASE_PASSWORD, value: change-me}
            - {name: LOG_LEVEL, value: info}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  ports:
    - {name: http, port: 80, targetPort: 8080}
    - {name: metrics, port: 9090}
---
apiVersion: v1
kind: Secret
metadata: {name: web}
stringData: {database-password: example-password}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: gp2
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: example.com/disk
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels: {pool: gpu}
spec:
  taints:
    - {key: gpu, effect: NoSchedule}
status:
  conditions:
    - {type: Ready, status: "True"}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-2
  labels: {pool: gpu}
status:
  conditions:
    - {type: Ready, status: "True"}
