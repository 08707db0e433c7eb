apiVersion: v1
data:
  Corefile: |
    .:53 {
        errors
        log
    }
  a: "1"
  b: "1"
  config.yaml: |
    # The mode.
    mode: fast
    hosts: [a, b]
kind: ConfigMap
metadata:
  annotations:
    undo.kpatch.io/e8fbce86-f64f-50fd-8eb8-16532e31cfe0: '{"version":2,"name":"mine","manager":"kpatch-mine-914a52ff","apiVersion":"v1","sequence":1,"time":"2026-12-31T06:04:08.785Z","digest":"290e97bcfbbac319475acf2c4f0708df","owners":[{"manager":"helm","operation":"Apply","apiVersion":"v1"}],"fields":[{"path":["f:data","f:Corefile"],"intent":"merge","before":{"sha256":"740e8e577dca0df2e7dd166b6f384ed0950a35cefa2db864fa1bdfbd07d04e96"},"after":{"sha256":"95901c9df9ed010df5f0f9d9eff79911a81f196a047cbc72b0d8887f681b6037"},"text":{"format":"$lines","patch":[{"after":"errors","text":"log"},{"$patch":"delete","text":"loop"}],"hunks":[{"rule":1,"added":["    log"],"removed":["    loop"],"index":2,"above":"errors","below":"}","around":"4017d4b8274c74c74c74c74c74c74c"}],"originals":[{"at":18,"size":8,"sum":"9f8c7dc8205d454d","left":".:53
      {\n    errors\n","right":"}\n","text":"    loop\n"}]},"owners":[0]},{"path":["f:data","f:config.yaml"],"intent":"merge","before":{"sha256":"cd4f37903069d7dff084ad2121654a7d3730dd5a61f4048cb89683d9fe62c9fb"},"after":{"sha256":"e8c6c5aa5700a8e56581e27a832385d4ff6c8ec5ad4d964add2c4074b65f0689"},"text":{"format":"$yaml","patch":{"hosts":[{"$patch":"merge"},"b"],"mode":"fast"},"change":{"keys":{"hosts":{"entries":[{"after":{"value":"b"},"index":1}]},"mode":{"before":{"value":"slow"},"after":{"value":"fast"}}}},"originals":[{"at":18,"size":4,"sum":"115dc3606fbf8691","left":"#
      The mode.\nmode: ","right":"\nhosts: [a, b]\n","text":"slow"},{"at":32,"size":3,"sum":"47a0cee3b849e5b5","left":"de.\nmode:
      fast\nhosts: [a","right":"]\n"}]},"owners":[0]}]}'
  creationTimestamp: "2026-12-31T06:04:07Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:a: {}
        f:b: {}
    manager: helm
    operation: Apply
    time: "2026-12-31T06:04:07Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:Corefile: {}
        f:config.yaml: {}
      f:metadata:
        f:annotations:
          f:undo.kpatch.io/e8fbce86-f64f-50fd-8eb8-16532e31cfe0: {}
    manager: kpatch-mine-914a52ff
    operation: Apply
    time: "2026-12-31T06:04:09Z"
  name: settings
  uid: 396fa53f-54dc-4704-9b82-c508403f6af3
