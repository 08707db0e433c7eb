# Clusters keep the memory, so every later kpatch must read this one. A real server wrote it, for the pin "golden".
patch:
  spec:
    template:
      spec:
        containers:
          - name: app
            image: web:9
            args: [{$patch: merge, $key: "="}, --level=2, --new]
            env: [{name: DEBUG, $patch: delete}, {name: EXTRA, value: "a|b\n100%"}]
            securityContext: {runAsUser: 1000}
owner:
  spec:
    replicas: 0
    paused: true
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers:
          - name: app
            image: web:1
            args: [--level, "1", serve]
            env: [{name: DEBUG}, {name: MODE, value: fast}]
pinned:
  spec:
    replicas: 0
    paused: true
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers:
          - name: app
            image: web:9
            args: [--level, "2", serve, --new]
            env: [{name: MODE, value: fast}, {name: EXTRA, value: "a|b\n100%"}]
            securityContext: {runAsUser: 1000}
memory: "1\tholding\t0\t\n\
  0 words |f:spec|f:template|f:spec|f:containers|k:{\"name\":\"app\"}|f:args\t0\t\t l|/0 s--level|/1 s1\t l|/0 s--level|/1 s2\n\
  1 words |f:spec|f:template|f:spec|f:containers|k:{\"name\":\"app\"}|f:args\t3\t\t\t l|/0 s--new\n\
  2 removed |f:spec|f:template|f:spec|f:containers|k:{\"name\":\"app\"}|f:env|k:{\"name\":\"DEBUG\"}\t0\t\t m|/name sDEBUG\t\n\
  3 created |f:spec|f:template|f:spec|f:containers|k:{\"name\":\"app\"}|f:env|k:{\"name\":\"EXTRA\"}\t0\t\t\t btrue\n\
  6 created |f:spec|f:template|f:spec|f:containers|k:{\"name\":\"app\"}|f:securityContext\t0\t\t\t btrue\n\
  4 value |f:spec|f:template|f:spec|f:containers|k:{\"name\":\"app\"}|f:env|k:{\"name\":\"EXTRA\"}|f:value\t0\t\t\t sa%7Cb%0A100%25\n\
  5 value |f:spec|f:template|f:spec|f:containers|k:{\"name\":\"app\"}|f:image\t0\t\t sweb:1\t sweb:9\n\
  7 value |f:spec|f:template|f:spec|f:containers|k:{\"name\":\"app\"}|f:securityContext|f:runAsUser\t0\t\t\t i1000"
