apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: "2"
    undo.kpatch.io/e8fbce86-f64f-50fd-8eb8-16532e31cfe0: '{"version":2,"name":"mine","manager":"kpatch-mine-914a52ff","apiVersion":"apps/v1","sequence":1,"time":"2026-12-31T06:04:09.152Z","digest":"2cdef65c9073a8a5bf627d0072c1eb94.4c4a6f179c2236e53c87d16dd6fe428b","patch":{"body":{"spec":{"template":{"spec":{"containers":[{"args":[{"$key":"=","$patch":"merge"},"--level=debug"],"name":"app"}]}}}}},"owners":[{"manager":"helm","operation":"Apply","apiVersion":"apps/v1"}],"fields":[{"path":["f:spec","f:template","f:spec","f:containers","k:{\"name\":\"app\"}"],"intent":"set","form":"map","before":{},"after":{}},{"path":["f:spec","f:template","f:spec","f:containers","k:{\"name\":\"app\"}","f:args"],"intent":"merge","keys":["="],"before":{"value":["--level=info","--port=80"]},"after":{"value":["--level=debug","--port=80"]},"edit":[{"$key":["="],"$patch":"merge"},"--level=debug"],"owners":[0]},{"path":["f:spec","f:template","f:spec","f:containers","k:{\"name\":\"app\"}","f:name"],"intent":"set","before":{"value":"app"},"after":{"value":"app"}}]}'
  creationTimestamp: "2026-12-31T06:04:06Z"
  generation: 3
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
                f:envFrom: {}
                f:image: {}
                f:name: {}
    manager: helm
    operation: Apply
    time: "2026-12-31T06:04:06Z"
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:undo.kpatch.io/e8fbce86-f64f-50fd-8eb8-16532e31cfe0: {}
      f:spec:
        f:template:
          f:spec:
            f:containers:
              k:{"name":"app"}:
                .: {}
                f:args: {}
                f:name: {}
    manager: kpatch-mine-914a52ff
    operation: Apply
    time: "2026-12-31T06:04:09Z"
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
    time: "2026-12-31T06:04:09Z"
  name: web
  uid: 1e051fcb-386a-49d5-91f1-c6d54f515b27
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
      labels:
        app: web
    spec:
      containers:
      - args:
        - --level=debug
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
  - lastTransitionTime: "2026-12-31T06:04:06Z"
    lastUpdateTime: "2026-12-31T06:04:06Z"
    message: Deployment has minimum availability.
    reason: MinimumReplicasAvailable
    status: "True"
    type: Available
  - lastTransitionTime: "2026-12-31T06:04:06Z"
    lastUpdateTime: "2026-12-31T06:04:06Z"
    message: ReplicaSet "web-6cd85886db" has successfully progressed.
    reason: NewReplicaSetAvailable
    status: "True"
    type: Progressing
  observedGeneration: 3
