version: "2"

run:
  timeout: 20m

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
  exclusions:
    presets:
      - std-error-handling # Close, Flush and printing
    rules:
      - {linters: [unparam], path: _test\.go, text: always receives}
  settings:
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration
        - name: var-naming
    depguard:
      rules:
        libraries:
          deny:
            - {pkg: k8s.io/kubectl, desc: too large a dependency}
            - {pkg: k8s.io/kubernetes, desc: it needs replace lines}
        product:
          files: ["!$test", "!**/internal/testing/**", "!**/bench/**"]
          deny:
            - {pkg: kpatch.io/kpatch/internal/testing, desc: only for tests}
            - {pkg: github.com/fluxcd, desc: only for tests}
            - {pkg: sigs.k8s.io/controller-runtime, desc: only for tests}
        twins:
          list-mode: lax
          files: ["**/internal/testing/twins/**"]
          deny: [{pkg: kpatch.io/kpatch/, desc: it shares no code with what it judges}]
          allow: [kpatch.io/kpatch/internal/testing/simulate]
        offline: # Logic that is tested with no cluster.
          files:
            - "**/internal/patch/**"
            - "**/internal/render/**"
            - "**/internal/apply/planner/**"
            - "**/internal/apply/predict/**"
            - "**/internal/apply/undo/**"
            - "**/internal/wait/readiness/**"
            - "**/internal/kinds/**"
          deny: [{pkg: kpatch.io/kpatch/internal/kube/cluster, desc: this package makes no requests}]

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [kpatch.io/kpatch]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
