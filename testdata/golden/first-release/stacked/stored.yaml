apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    undo.kpatch.io/1d205191-7c9e-56d3-b04b-e29cbe6c8913: '{"version":1,"name":"directives","manager":"kpatch-directives-71ecaaca","apiVersion":"apps/v1","sequence":2,"time":"2026-12-27T13:10:36.896Z","digest":"7683e249bfde6a4a178a6926e76b1bec","owners":[{"manager":"helm","operation":"Apply","apiVersion":"apps/v1"}],"fields":[{"path":["f:spec","f:strategy","f:rollingUpdate"],"intent":"remove","form":"map","before":{}},{"path":["f:spec","f:strategy","f:rollingUpdate","f:maxSurge"],"intent":"remove","before":{"value":"25%"}},{"path":["f:spec","f:strategy","f:rollingUpdate","f:maxUnavailable"],"intent":"remove","before":{"value":"25%"}},{"path":["f:spec","f:strategy","f:type"],"intent":"set","before":{"value":"RollingUpdate"},"after":{"value":"Recreate"}},{"path":["f:spec","f:template","f:spec","f:containers","k:{\"name\":\"app\"}"],"intent":"set","form":"map","before":{},"after":{}},{"path":["f:spec","f:template","f:spec","f:containers","k:{\"name\":\"app\"}","f:args"],"intent":"merge","before":{"value":["--old"]},"after":{"value":["--old","--new"]},"edit":[{"$patch":"merge"},"--new"],"owners":[0]},{"path":["f:spec","f:template","f:spec","f:containers","k:{\"name\":\"app\"}","f:env"],"intent":"implied","form":"list","keys":["name"],"before":{"value":["k:{\"name\":\"DEBUG\"}","k:{\"name\":\"MODE\"}"]},"after":{"value":["k:{\"name\":\"MODE\"}"]}},{"path":["f:spec","f:template","f:spec","f:containers","k:{\"name\":\"app\"}","f:env","k:{\"name\":\"DEBUG\"}"],"intent":"remove","form":"map","before":{},"owners":[0]},{"path":["f:spec","f:template","f:spec","f:containers","k:{\"name\":\"app\"}","f:env","k:{\"name\":\"DEBUG\"}","f:name"],"intent":"remove","before":{"value":"DEBUG"},"owners":[0]},{"path":["f:spec","f:template","f:spec","f:containers","k:{\"name\":\"app\"}","f:env","k:{\"name\":\"DEBUG\"}","f:value"],"intent":"remove","before":{"value":"1"},"owners":[0]},{"path":["f:spec","f:template","f:spec","f:containers","k:{\"name\":\"app\"}","f:name"],"intent":"set","before":{"value":"app"},"after":{"value":"app"}}]}'
    undo.kpatch.io/c65110e9-ce84-53f8-ac3b-4e1fb0f01711: '{"version":1,"name":"same-list","manager":"kpatch-same-list-f1372d69","apiVersion":"apps/v1","sequence":3,"time":"2026-12-27T13:10:37.121Z","digest":"87bbef7652b9bcb25ad6df6197c69589","owners":[{"manager":"kpatch-directives-71ecaaca","operation":"Apply","apiVersion":"apps/v1"}],"fields":[{"path":["f:spec","f:template","f:spec","f:containers","k:{\"name\":\"app\"}"],"intent":"set","form":"map","before":{},"after":{}},{"path":["f:spec","f:template","f:spec","f:containers","k:{\"name\":\"app\"}","f:args"],"intent":"merge","before":{"value":["--old","--new"]},"after":{"value":["--old","--new","--newer"]},"edit":[{"$patch":"merge"},"--newer"],"owners":[0]},{"path":["f:spec","f:template","f:spec","f:containers","k:{\"name\":\"app\"}","f:name"],"intent":"set","before":{"value":"app"},"after":{"value":"app"}}]}'
    undo.kpatch.io/cd7cfc4c-5d1f-577a-904c-3c27fabe521c: '{"version":1,"name":"plain","manager":"kpatch-plain-1ac5e44a","apiVersion":"apps/v1","sequence":1,"time":"2026-12-27T13:10:36.85Z","digest":"442c8bc7ad8c280117d46aea80edfada","owners":[{"manager":"helm","operation":"Apply","apiVersion":"apps/v1"}],"fields":[{"path":["f:spec","f:replicas"],"intent":"set","before":{"value":2},"after":{"value":2}},{"path":["f:spec","f:template","f:spec","f:containers","k:{\"name\":\"side\"}"],"intent":"set","form":"map","before":{},"after":{}},{"path":["f:spec","f:template","f:spec","f:containers","k:{\"name\":\"side\"}","f:env"],"intent":"implied","form":"list","keys":["name"],"after":{"value":["k:{\"name\":\"LEVEL\"}"]}},{"path":["f:spec","f:template","f:spec","f:containers","k:{\"name\":\"side\"}","f:env","k:{\"name\":\"LEVEL\"}"],"intent":"set","form":"map","after":{}},{"path":["f:spec","f:template","f:spec","f:containers","k:{\"name\":\"side\"}","f:env","k:{\"name\":\"LEVEL\"}","f:name"],"intent":"set","after":{"value":"LEVEL"}},{"path":["f:spec","f:template","f:spec","f:containers","k:{\"name\":\"side\"}","f:env","k:{\"name\":\"LEVEL\"}","f:value"],"intent":"set","after":{"value":"debug"}},{"path":["f:spec","f:template","f:spec","f:containers","k:{\"name\":\"side\"}","f:image"],"intent":"set","before":{"value":"side:1"},"after":{"value":"side:2"},"owners":[0]},{"path":["f:spec","f:template","f:spec","f:containers","k:{\"name\":\"side\"}","f:name"],"intent":"set","before":{"value":"side"},"after":{"value":"side"}}]}'
  creationTimestamp: "2026-12-27T13:10:35Z"
  generation: 3
  managedFields:
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:paused: {}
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
                f:env:
                  k:{"name":"MODE"}:
                    .: {}
                    f:name: {}
                    f:value: {}
                f:image: {}
                f:name: {}
              k:{"name":"side"}:
                .: {}
                f:name: {}
    manager: helm
    operation: Apply
    time: "2026-12-27T13:10:35Z"
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:undo.kpatch.io/1d205191-7c9e-56d3-b04b-e29cbe6c8913: {}
      f:spec:
        f:strategy:
          f:type: {}
        f:template:
          f:spec:
            f:containers:
              k:{"name":"app"}:
                .: {}
                f:name: {}
    manager: kpatch-directives-71ecaaca
    operation: Apply
    time: "2026-12-27T13:10:37Z"
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:undo.kpatch.io/cd7cfc4c-5d1f-577a-904c-3c27fabe521c: {}
      f:spec:
        f:replicas: {}
        f:template:
          f:spec:
            f:containers:
              k:{"name":"side"}:
                .: {}
                f:env:
                  k:{"name":"LEVEL"}:
                    .: {}
                    f:name: {}
                    f:value: {}
                f:image: {}
                f:name: {}
    manager: kpatch-plain-1ac5e44a
    operation: Apply
    time: "2026-12-27T13:10:37Z"
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:undo.kpatch.io/c65110e9-ce84-53f8-ac3b-4e1fb0f01711: {}
      f:spec:
        f:template:
          f:spec:
            f:containers:
              k:{"name":"app"}:
                .: {}
                f:args: {}
                f:name: {}
    manager: kpatch-same-list-f1372d69
    operation: Apply
    time: "2026-12-27T13:10:37Z"
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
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
    time: "2026-12-27T13:10:37Z"
  name: web
  uid: 1c9bd3a6-8b03-4b72-97df-e3e17ed4daf2
spec:
  paused: true
  progressDeadlineSeconds: 600
  replicas: 2
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: web
  strategy:
    type: Recreate
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - args:
        - --old
        - --new
        - --newer
        env:
        - name: MODE
          value: fast
        image: web:1
        imagePullPolicy: IfNotPresent
        name: app
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      - env:
        - name: LEVEL
          value: debug
        image: side:2
        imagePullPolicy: IfNotPresent
        name: side
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
