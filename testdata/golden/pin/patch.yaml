apiVersion: v1
kind: PodTemplate
metadata:
  annotations: {kpatch.io/name: golden, kpatch.io/pin: true, kpatch.io/selector: app=web, kpatch.io/reason: every kind of record}
template:
  spec:
    containers:
      - name: app
        image: web:9
        args: [{$patch: merge, $key: "="}, --level=2]
        env:
          - {name: "*", $patch: delete}
          - {name: SCRIPT, value: {$lines: [three]}}
        ports: [{containerPort: 81, $patch: delete}]
        resources: {$patch: replace, limits: {memory: 1Gi}}
        securityContext: {runAsUser: 1000}
