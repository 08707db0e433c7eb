apiVersion: v1
kind: PodTemplate
metadata:
  creationTimestamp: "2026-12-31T13:08:26Z"
  generation: 1
  labels:
    app: web
  name: web
  namespace: pins-golden
  resourceVersion: "5691"
  uid: 26ac90b6-cf99-4c99-bbc0-5411f8a0ddb2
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
