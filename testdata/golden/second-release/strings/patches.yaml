apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations: {kpatch.io/name: mine, kpatch.io/force: true}
data:
  config.yaml: {$yaml: {mode: fast, hosts: [{$patch: merge}, b]}}
  Corefile: {$lines: [{text: log, after: errors}, {text: loop, $patch: delete}]}
