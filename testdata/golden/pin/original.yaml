apiVersion: v1
kind: PodTemplate
metadata:
  creationTimestamp: "2026-12-31T13:37:15Z"
  generation: 1
  labels:
    app: web
  name: web
  namespace: pins-shop
  resourceVersion: "14035"
  uid: db515e68-30cc-415e-80e1-5ecd1f3b8050
template:
  metadata: {}
  spec:
    containers:
    - args:
      - --level
      - "1"
      - serve
      env:
      - name: FIRST
        value: "1"
      - name: SCRIPT
        value: |
          one
          two
      - name: LAST
        value: a|b 100%
      image: web:1
      imagePullPolicy: IfNotPresent
      name: app
      ports:
      - containerPort: 80
        protocol: TCP
      - containerPort: 81
        protocol: TCP
      resources:
        limits:
          cpu: "2"
        requests:
          cpu: "1"
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
