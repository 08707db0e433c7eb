apiVersion: v1
data:
  Corefile: |
    .:53 {
        errors
        loop
    }
  a: "2"
  b: "1"
  config.yaml: |
    # The mode.
    mode: slow
    hosts: [a]
kind: ConfigMap
metadata:
  annotations:
    undo.kpatch.io/e8fbce86-f64f-50fd-8eb8-16532e31cfe0: '{"version":2,"name":"mine","manager":"kpatch-mine-914a52ff","apiVersion":"v1","sequence":1,"time":"2026-12-31T06:04:12.565Z","digest":"6dc71af56c057881b7bf2b3834cce3ec","restart":{"token":"orhgmg3vzmffpgr6","workloads":{"deployment.apps/web":"orhgmg3vzmffpgr6"}},"owners":[{"manager":"helm","operation":"Apply","apiVersion":"v1"}],"fields":[{"path":["f:data","f:a"],"intent":"set","before":{"value":"1"},"after":{"value":"2"},"owners":[0]}]}'
  creationTimestamp: "2026-12-31T06:04:11Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:Corefile: {}
        f:b: {}
        f:config.yaml: {}
    manager: helm
    operation: Apply
    time: "2026-12-31T06:04:11Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:a: {}
      f:metadata:
        f:annotations:
          f:undo.kpatch.io/e8fbce86-f64f-50fd-8eb8-16532e31cfe0: {}
    manager: kpatch-mine-914a52ff
    operation: Apply
    time: "2026-12-31T06:04:12Z"
  name: settings
  uid: 60257727-4a29-41d6-a193-0b3a017965aa
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: "2"
    undo.kpatch.io/13371f70-ce72-5669-afd2-17bb432e0ac0: '{"version":1,"name":"mine
      (restart for configmap/settings)","manager":"kpatch-restart-settings-f3c425ad","apiVersion":"apps/v1","sequence":1,"time":"2026-12-31T06:04:12.593Z","digest":"6be9b21b1c5a31761e182437f2c80706","parents":[{"path":["f:spec","f:template","f:metadata"],"owners":[0]}],"owners":[{"manager":"helm","operation":"Apply","apiVersion":"apps/v1"}],"fields":[{"path":["f:spec","f:template","f:metadata","f:annotations"],"intent":"implied","form":"map","after":{}},{"path":["f:spec","f:template","f:metadata","f:annotations","f:restart.kpatch.io/settings-f3c425ad"],"intent":"set","after":{"value":"orhgmg3vzmffpgr6"}}]}'
  creationTimestamp: "2026-12-31T06:04:11Z"
  generation: 2
  managedFields:
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:replicas: {}
        f:selector: {}
        f:template:
          f:metadata:
            f:labels:
              f:app: {}
          f:spec:
            f:containers:
              k:{"name":"app"}:
                .: {}
                f:args: {}
                f:envFrom: {}
                f:image: {}
                f:name: {}
    manager: helm
    operation: Apply
    time: "2026-12-31T06:04:11Z"
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:undo.kpatch.io/13371f70-ce72-5669-afd2-17bb432e0ac0: {}
      f:spec:
        f:template:
          f:metadata:
            f:annotations:
              f:restart.kpatch.io/settings-f3c425ad: {}
    manager: kpatch-restart-settings-f3c425ad
    operation: Apply
    time: "2026-12-31T06:04:12Z"
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:deployment.kubernetes.io/revision: {}
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Available"}:
            .: {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Progressing"}:
            .: {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
    manager: kube-controller-manager
    operation: Update
    subresource: status
    time: "2026-12-31T06:04:12Z"
  name: web
  uid: 5d80e788-9da1-4d38-bcee-8e40427d144f
spec:
  progressDeadlineSeconds: 600
  replicas: 0
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: web
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      annotations:
        restart.kpatch.io/settings-f3c425ad: orhgmg3vzmffpgr6
      labels:
        app: web
    spec:
      containers:
      - args:
        - --level=info
        - --port=80
        envFrom:
        - configMapRef:
            name: settings
        image: web:1
        imagePullPolicy: IfNotPresent
        name: app
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
status:
  conditions:
  - lastTransitionTime: "2026-12-31T06:04:11Z"
    lastUpdateTime: "2026-12-31T06:04:11Z"
    message: Deployment has minimum availability.
    reason: MinimumReplicasAvailable
    status: "True"
    type: Available
  - lastTransitionTime: "2026-12-31T06:04:11Z"
    lastUpdateTime: "2026-12-31T06:04:12Z"
    message: ReplicaSet "web-79445dd6fc" has successfully progressed.
    reason: NewReplicaSetAvailable
    status: "True"
    type: Progressing
  observedGeneration: 2
