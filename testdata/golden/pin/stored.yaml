apiVersion: v1
kind: PodTemplate
metadata:
  annotations:
    memory.kpatch.io/409b3e9f94be: "1\tholding\t0\t\n0 words |f:template|f:spec|f:containers|k:{\"name\":\"app\"}|f:args\t0\t\t
      l|/0 s--level|/1 s1\t l|/0 s--level|/1 s2\n1 entries |f:template|f:spec|f:containers|k:{\"name\":\"app\"}|f:env|k:{\"name\":\"*\"}\t0\t\t
      l|/0 m|/0/name sFIRST|/0/value s1|/1 n|/2 m|/2/name sLAST|/2/value sa%7Cb 100%25\t\n4
      lines |f:template|f:spec|f:containers|k:{\"name\":\"app\"}|f:env|k:{\"name\":\"SCRIPT\"}|f:value\t2\t\t\t
      l|/0 sthree\n6 removed |f:template|f:spec|f:containers|k:{\"name\":\"app\"}|f:ports|k:{\"containerPort\":81}\t1\t\t
      m|/containerPort i81|/protocol sTCP\t\n11 created |f:template|f:spec|f:containers|k:{\"name\":\"app\"}|f:securityContext\t0\t\t\t
      btrue\n5 value |f:template|f:spec|f:containers|k:{\"name\":\"app\"}|f:image\t0\t\t
      sweb:1\t sweb:9\n8 value |f:template|f:spec|f:containers|k:{\"name\":\"app\"}|f:resources|f:limits|f:memory\t0\t\t\t
      s1Gi\n9 keys |f:template|f:spec|f:containers|k:{\"name\":\"app\"}|f:resources|f:limits|f:*\t0\t\t
      m|/cpu s2\t\n10 keys |f:template|f:spec|f:containers|k:{\"name\":\"app\"}|f:resources|f:*\t0\t\t
      m|/requests m|/requests/cpu s1\t\n12 value |f:template|f:spec|f:containers|k:{\"name\":\"app\"}|f:securityContext|f:runAsUser\t0\t\t\t
      i1000"
    pinned.kpatch.io/25cae3c5-29ab: '{"name":"golden","manager":"kpatch-golden-3725ce59","apiVersion":"v1","kind":"PodTemplate","policy":"kpatch-golden-92980a5090f7","memory":"409b3e9f94be"}'
  creationTimestamp: "2026-12-31T13:37:15Z"
  generation: 2
  labels:
    app: web
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:app: {}
      f:template:
        f:spec:
          f:containers:
            k:{"name":"app"}:
              .: {}
              f:args: {}
              f:env:
                k:{"name":"FIRST"}:
                  .: {}
                  f:name: {}
                  f:value: {}
                k:{"name":"LAST"}:
                  .: {}
                  f:name: {}
                  f:value: {}
                k:{"name":"SCRIPT"}:
                  .: {}
                  f:name: {}
                  f:value: {}
              f:image: {}
              f:name: {}
              f:ports:
                k:{"containerPort":80,"protocol":"TCP"}:
                  .: {}
                  f:containerPort: {}
                k:{"containerPort":81,"protocol":"TCP"}:
                  .: {}
                  f:containerPort: {}
              f:resources:
                f:limits:
                  f:cpu: {}
                f:requests:
                  f:cpu: {}
    manager: helm
    operation: Apply
    time: "2026-12-31T13:37:15Z"
  name: web
  namespace: pins-shop
  resourceVersion: "14042"
  uid: db515e68-30cc-415e-80e1-5ecd1f3b8050
template:
  metadata: {}
  spec:
    containers:
    - args:
      - --level
      - "2"
      - serve
      env:
      - name: SCRIPT
        value: |
          one
          two
          three
      image: web:9
      imagePullPolicy: IfNotPresent
      name: app
      ports:
      - containerPort: 80
        protocol: TCP
      resources:
        limits:
          memory: 1Gi
      securityContext:
        runAsUser: 1000
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
