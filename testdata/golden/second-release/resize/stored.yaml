apiVersion: v1
kind: Pod
metadata:
  annotations:
    kubelet.test/leave-alone: "true"
    undo.kpatch.io/e8fbce86-f64f-50fd-8eb8-16532e31cfe0: '{"version":2,"name":"mine","manager":"kpatch-mine-914a52ff","apiVersion":"v1","sequence":1,"time":"2026-12-31T06:04:08.855Z","digest":"57ea60f202b38abd2b0a5b93832a427b","subresource":"resize","owners":[{"manager":"helm","operation":"Apply","apiVersion":"v1"}],"fields":[{"path":["f:spec","f:containers","k:{\"name\":\"app\"}"],"intent":"set","form":"map","before":{},"after":{}},{"path":["f:spec","f:containers","k:{\"name\":\"app\"}","f:name"],"intent":"set","before":{"value":"app"},"after":{"value":"app"}},{"path":["f:spec","f:containers","k:{\"name\":\"app\"}","f:resources","f:requests","f:cpu"],"intent":"set","before":{"value":"100m"},"after":{"value":"200m"},"owners":[0]}]}'
  creationTimestamp: "2026-12-31T06:04:07Z"
  generation: 2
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
    manager: helm
    operation: Apply
    time: "2026-12-31T06:04:07Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:undo.kpatch.io/e8fbce86-f64f-50fd-8eb8-16532e31cfe0: {}
      f:spec:
        f:containers:
          k:{"name":"app"}:
            .: {}
            f:name: {}
            f:resources:
              f:requests:
                f:cpu: {}
    manager: kpatch-mine-914a52ff
    operation: Apply
    time: "2026-12-31T06:04:09Z"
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
        cpu: 200m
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
