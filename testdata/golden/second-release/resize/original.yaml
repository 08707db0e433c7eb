apiVersion: v1
kind: Pod
metadata:
  annotations:
    kubelet.test/leave-alone: "true"
  creationTimestamp: "2026-12-31T06:04:07Z"
  generation: 1
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:kubelet.test/leave-alone: {}
      f:spec:
        f:automountServiceAccountToken: {}
        f:containers:
          k:{"name":"app"}:
            .: {}
            f:image: {}
            f:name: {}
            f:resources:
              f:requests:
                f:cpu: {}
    manager: helm
    operation: Apply
    time: "2026-12-31T06:04:07Z"
  name: web
  uid: 24d83f9d-0b05-4691-99cc-63105602424b
spec:
  automountServiceAccountToken: false
  containers:
  - image: web:1
    imagePullPolicy: IfNotPresent
    name: app
    resources:
      requests:
        cpu: 100m
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: node-2
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext: {}
  serviceAccount: default
  serviceAccountName: default
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: "2026-12-31T06:04:07Z"
    status: "True"
    type: PodScheduled
  phase: Pending
  qosClass: Burstable
