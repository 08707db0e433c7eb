apiVersion: v1
kind: Service
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"v1","kind":"Service","metadata":{"annotations":{},"labels":{"tier":"front"},"name":"web","namespace":"test-b6q5d"},"spec":{"clusterIP":"None","ports":[{"name":"web","port":80,"targetPort":8080},{"name":"metrics","port":9090}]}}
    undo.kpatch.io/26063d08-e7d5-509b-a6ad-7c9dea20a29a: '{"version":1,"name":"ports","manager":"kpatch-ports-a2a03ebb","apiVersion":"v1","sequence":1,"time":"2026-12-27T13:10:39.462Z","digest":"cfeb22a7e60faf88e78166c7d84771bb","open":true,"owners":[{"manager":"kubectl-client-side-apply","operation":"Update","apiVersion":"v1"}],"fields":[{"path":["f:metadata","f:labels","f:team"],"intent":"set","after":{"value":"shop"}},{"path":["f:metadata","f:labels","f:tier"],"intent":"remove","before":{"value":"front"},"owners":[0]},{"path":["f:spec","f:ports"],"intent":"implied","form":"list","keys":["port","protocol"],"before":{"value":["k:{\"port\":80,\"protocol\":\"TCP\"}","k:{\"port\":9090,\"protocol\":\"TCP\"}"]},"after":{"value":["k:{\"port\":80,\"protocol\":\"TCP\"}"]}},{"path":["f:spec","f:ports","k:{\"port\":80,\"protocol\":\"TCP\"}"],"intent":"set","form":"map","before":{},"after":{}},{"path":["f:spec","f:ports","k:{\"port\":80,\"protocol\":\"TCP\"}","f:port"],"intent":"set","before":{"value":80},"after":{"value":80}},{"path":["f:spec","f:ports","k:{\"port\":80,\"protocol\":\"TCP\"}","f:targetPort"],"intent":"set","before":{"value":8080},"after":{"value":8081},"owners":[0]},{"path":["f:spec","f:ports","k:{\"port\":9090,\"protocol\":\"TCP\"}"],"intent":"remove","form":"map","before":{},"owners":[0]},{"path":["f:spec","f:ports","k:{\"port\":9090,\"protocol\":\"TCP\"}","f:name"],"intent":"remove","before":{"value":"metrics"},"owners":[0]},{"path":["f:spec","f:ports","k:{\"port\":9090,\"protocol\":\"TCP\"}","f:port"],"intent":"remove","before":{"value":9090},"owners":[0]},{"path":["f:spec","f:ports","k:{\"port\":9090,\"protocol\":\"TCP\"}","f:protocol"],"intent":"remove","before":{"value":"TCP"},"owners":[0]},{"path":["f:spec","f:ports","k:{\"port\":9090,\"protocol\":\"TCP\"}","f:targetPort"],"intent":"remove","before":{"value":9090},"owners":[0]}]}'
  creationTimestamp: "2026-12-27T13:10:38Z"
  labels:
    team: shop
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:undo.kpatch.io/26063d08-e7d5-509b-a6ad-7c9dea20a29a: {}
        f:labels:
          f:team: {}
      f:spec:
        f:ports:
          k:{"port":80,"protocol":"TCP"}:
            .: {}
            f:port: {}
            f:targetPort: {}
    manager: kpatch-ports-a2a03ebb
    operation: Apply
    time: "2026-12-27T13:10:39Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:kubectl.kubernetes.io/last-applied-configuration: {}
        f:labels: {}
      f:spec:
        f:clusterIP: {}
        f:internalTrafficPolicy: {}
        f:ports:
          .: {}
          k:{"port":80,"protocol":"TCP"}:
            .: {}
            f:name: {}
            f:port: {}
            f:protocol: {}
        f:sessionAffinity: {}
        f:type: {}
    manager: kubectl-client-side-apply
    operation: Update
    time: "2026-12-27T13:10:38Z"
  name: web
  uid: ea97bd40-d224-4064-ab2b-08e0e7dfc6a5
spec:
  clusterIP: None
  clusterIPs:
  - None
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  - IPv6
  ipFamilyPolicy: RequireDualStack
  ports:
  - name: web
    port: 80
    protocol: TCP
    targetPort: 8081
  sessionAffinity: None
  type: ClusterIP
