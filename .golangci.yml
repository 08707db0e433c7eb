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
    # Imports go one way:
    #   cmd → report → run → find → {apply, wait} → {manifest, cluster} → readiness → kinds → {view, object} → problem
    #   apply → planner → undo → manifest → patch → fields → kinds
    # Each rule denies the whole module, then allows the layers below: the longest prefix wins.
    depguard:
      rules:
        libraries:
          deny:
            - {pkg: k8s.io/kubectl, desc: too large a dependency}
            - {pkg: k8s.io/kubernetes, desc: it needs replace lines}
        product:
          files: ["!$test", "!**/internal/testcluster/**", "!**/internal/twins/**", "!**/bench/**"]
          deny:
            - {pkg: kpatch.io/kpatch/internal/testcluster, desc: only for tests}
            - {pkg: kpatch.io/kpatch/internal/simulate, desc: only for tests}
            - {pkg: kpatch.io/kpatch/internal/twins, desc: only for tests}
            - {pkg: github.com/fluxcd, desc: only for tests}
            - {pkg: sigs.k8s.io/controller-runtime, desc: only for tests}
        problem:
          list-mode: lax
          files: ["**/internal/problem/**"]
          deny: &upward [{pkg: kpatch.io/kpatch/, desc: imports go one way}]
          allow:
            - kpatch.io/kpatch/internal/problem
        object:
          list-mode: lax
          files: ["**/internal/object/**"]
          deny: *upward
          allow:
            - kpatch.io/kpatch/internal/problem
            - kpatch.io/kpatch/internal/credential
            - kpatch.io/kpatch/internal/object
        kinds:
          list-mode: lax
          files: ["**/internal/kinds/**"]
          deny: *upward
          allow:
            - kpatch.io/kpatch/internal/problem
            - kpatch.io/kpatch/internal/credential
            - kpatch.io/kpatch/internal/object
            - kpatch.io/kpatch/internal/kinds
            - kpatch.io/kpatch/internal/view
        view:
          list-mode: lax
          files: ["**/internal/view/**"]
          deny: *upward
        readiness:
          list-mode: lax
          files: ["**/internal/readiness/**"]
          deny: *upward
          allow:
            - kpatch.io/kpatch/internal/yamlscalar
            - kpatch.io/kpatch/internal/problem
            - kpatch.io/kpatch/internal/credential
            - kpatch.io/kpatch/internal/object
            - kpatch.io/kpatch/internal/kinds
            - kpatch.io/kpatch/internal/view
            - kpatch.io/kpatch/internal/readiness
        fields:
          list-mode: lax
          files: ["**/internal/fields/**"]
          deny: *upward
          allow:
            - kpatch.io/kpatch/internal/problem
            - kpatch.io/kpatch/internal/credential
            - kpatch.io/kpatch/internal/object
            - kpatch.io/kpatch/internal/kinds
            - kpatch.io/kpatch/internal/view
            - kpatch.io/kpatch/internal/fields
        cluster:
          list-mode: lax
          files: ["**/internal/cluster/**"]
          deny: *upward
          allow:
            - kpatch.io/kpatch/internal/problem
            - kpatch.io/kpatch/internal/credential
            - kpatch.io/kpatch/internal/object
            - kpatch.io/kpatch/internal/kinds
            - kpatch.io/kpatch/internal/view
            - kpatch.io/kpatch/internal/cluster
        yamldoc:
          list-mode: lax
          files: ["**/internal/yamldoc/**"]
          deny: *upward
          allow:
            - kpatch.io/kpatch/internal/problem
            - kpatch.io/kpatch/internal/yamlscalar
        worktree:
          list-mode: lax
          files: ["**/internal/worktree/**"]
          deny: *upward
        textedit:
          list-mode: lax
          files: ["**/internal/textedit/**", "!$test"]
          deny: *upward
          allow:
            - kpatch.io/kpatch/internal/problem
            - kpatch.io/kpatch/internal/fields
            - kpatch.io/kpatch/internal/yamlscalar
        patch:
          list-mode: lax
          files: ["**/internal/patch/**"]
          deny: *upward
          allow:
            - kpatch.io/kpatch/internal/problem
            - kpatch.io/kpatch/internal/fields
            - kpatch.io/kpatch/internal/yamldoc
            - kpatch.io/kpatch/internal/textedit
        manifest:
          list-mode: lax
          files: ["**/internal/manifest/**"]
          deny: *upward
          allow:
            - kpatch.io/kpatch/internal/yamlscalar
            - kpatch.io/kpatch/internal/patch$
            - kpatch.io/kpatch/internal/worktree
            - kpatch.io/kpatch/internal/yamldoc
            - kpatch.io/kpatch/internal/problem
            - kpatch.io/kpatch/internal/credential
            - kpatch.io/kpatch/internal/object
            - kpatch.io/kpatch/internal/kinds
            - kpatch.io/kpatch/internal/view
            - kpatch.io/kpatch/internal/fields
            - kpatch.io/kpatch/internal/readiness
            - kpatch.io/kpatch/internal/manifest
        expand:
          list-mode: lax
          files: ["**/internal/expand/**"]
          deny: *upward
          allow:
            - kpatch.io/kpatch/internal/simulate
            - kpatch.io/kpatch/internal/patch$
            - kpatch.io/kpatch/internal/yamldoc
            - kpatch.io/kpatch/internal/textedit
            - kpatch.io/kpatch/internal/problem
            - kpatch.io/kpatch/internal/credential
            - kpatch.io/kpatch/internal/object
            - kpatch.io/kpatch/internal/kinds
            - kpatch.io/kpatch/internal/fields
            - kpatch.io/kpatch/internal/manifest
            - kpatch.io/kpatch/internal/expand
        twins: # shares no code with what it judges
          list-mode: lax
          files: ["**/internal/twins/**"]
          deny: *upward
          allow:
            - kpatch.io/kpatch/internal/simulate
        undo:
          list-mode: lax
          files: ["**/internal/undo/**"]
          deny: *upward
          allow:
            - kpatch.io/kpatch/internal/textedit
            - kpatch.io/kpatch/internal/expand
            - kpatch.io/kpatch/internal/problem
            - kpatch.io/kpatch/internal/credential
            - kpatch.io/kpatch/internal/object
            - kpatch.io/kpatch/internal/kinds
            - kpatch.io/kpatch/internal/view
            - kpatch.io/kpatch/internal/fields
            - kpatch.io/kpatch/internal/undo
            - kpatch.io/kpatch/internal/simulate
            - kpatch.io/kpatch/internal/twins
            - kpatch.io/kpatch/internal/readiness
            - kpatch.io/kpatch/internal/manifest
        wait:
          list-mode: lax
          files: ["**/internal/wait/**"]
          deny: *upward
          allow:
            - kpatch.io/kpatch/internal/problem
            - kpatch.io/kpatch/internal/credential
            - kpatch.io/kpatch/internal/object
            - kpatch.io/kpatch/internal/kinds
            - kpatch.io/kpatch/internal/view
            - kpatch.io/kpatch/internal/fields
            - kpatch.io/kpatch/internal/cluster
            - kpatch.io/kpatch/internal/readiness
            - kpatch.io/kpatch/internal/manifest
            - kpatch.io/kpatch/internal/wait
        restart:
          list-mode: lax
          files: ["**/internal/restart/**"]
          deny: *upward
          allow:
            - kpatch.io/kpatch/internal/credential
            - kpatch.io/kpatch/internal/object
            - kpatch.io/kpatch/internal/kinds
            - kpatch.io/kpatch/internal/view
            - kpatch.io/kpatch/internal/fields
            - kpatch.io/kpatch/internal/undo
            - kpatch.io/kpatch/internal/restart
        planner:
          list-mode: lax
          files: ["**/internal/planner/**"]
          deny: *upward
          allow:
            - kpatch.io/kpatch/internal/restart
            - kpatch.io/kpatch/internal/textedit
            - kpatch.io/kpatch/internal/problem
            - kpatch.io/kpatch/internal/credential
            - kpatch.io/kpatch/internal/object
            - kpatch.io/kpatch/internal/kinds
            - kpatch.io/kpatch/internal/view
            - kpatch.io/kpatch/internal/fields
            - kpatch.io/kpatch/internal/undo
            - kpatch.io/kpatch/internal/readiness
            - kpatch.io/kpatch/internal/manifest
            - kpatch.io/kpatch/internal/expand
            - kpatch.io/kpatch/internal/planner
        apply:
          list-mode: lax
          files: ["**/internal/apply/**"]
          deny: *upward
          allow:
            - kpatch.io/kpatch/internal/problem
            - kpatch.io/kpatch/internal/credential
            - kpatch.io/kpatch/internal/object
            - kpatch.io/kpatch/internal/kinds
            - kpatch.io/kpatch/internal/view
            - kpatch.io/kpatch/internal/fields
            - kpatch.io/kpatch/internal/undo
            - kpatch.io/kpatch/internal/cluster
            - kpatch.io/kpatch/internal/readiness
            - kpatch.io/kpatch/internal/manifest
            - kpatch.io/kpatch/internal/planner
            - kpatch.io/kpatch/internal/apply
            - kpatch.io/kpatch/internal/simulate
        render:
          list-mode: lax
          files: ["**/internal/render/**"]
          deny: *upward
          allow:
            - kpatch.io/kpatch/internal/problem
            - kpatch.io/kpatch/internal/credential
            - kpatch.io/kpatch/internal/object
            - kpatch.io/kpatch/internal/kinds
            - kpatch.io/kpatch/internal/view
            - kpatch.io/kpatch/internal/fields
            - kpatch.io/kpatch/internal/yamldoc
            - kpatch.io/kpatch/internal/textedit
            - kpatch.io/kpatch/internal/manifest
            - kpatch.io/kpatch/internal/expand
            - kpatch.io/kpatch/internal/undo
        find:
          list-mode: lax
          files: ["**/internal/find/**"]
          deny: *upward
          allow:
            - kpatch.io/kpatch/internal/restart
            - kpatch.io/kpatch/internal/problem
            - kpatch.io/kpatch/internal/credential
            - kpatch.io/kpatch/internal/object
            - kpatch.io/kpatch/internal/kinds
            - kpatch.io/kpatch/internal/view
            - kpatch.io/kpatch/internal/fields
            - kpatch.io/kpatch/internal/undo
            - kpatch.io/kpatch/internal/cluster
            - kpatch.io/kpatch/internal/readiness
            - kpatch.io/kpatch/internal/manifest
            - kpatch.io/kpatch/internal/planner
            - kpatch.io/kpatch/internal/apply
            - kpatch.io/kpatch/internal/patchset
            - kpatch.io/kpatch/internal/find
        patchset:
          list-mode: lax
          files: ["**/internal/patchset/**"]
          deny: *upward
          allow:
            - kpatch.io/kpatch/internal/problem
            - kpatch.io/kpatch/internal/credential
            - kpatch.io/kpatch/internal/object
            - kpatch.io/kpatch/internal/view
            - kpatch.io/kpatch/internal/cluster
            - kpatch.io/kpatch/internal/undo
        run:
          list-mode: lax
          files: ["**/internal/run/**"]
          deny: *upward
          allow:
            - kpatch.io/kpatch/internal/restart
            - kpatch.io/kpatch/internal/problem
            - kpatch.io/kpatch/internal/credential
            - kpatch.io/kpatch/internal/object
            - kpatch.io/kpatch/internal/kinds
            - kpatch.io/kpatch/internal/view
            - kpatch.io/kpatch/internal/fields
            - kpatch.io/kpatch/internal/undo
            - kpatch.io/kpatch/internal/cluster
            - kpatch.io/kpatch/internal/readiness
            - kpatch.io/kpatch/internal/manifest
            - kpatch.io/kpatch/internal/wait
            - kpatch.io/kpatch/internal/planner
            - kpatch.io/kpatch/internal/apply
            - kpatch.io/kpatch/internal/patchset
            - kpatch.io/kpatch/internal/find
            - kpatch.io/kpatch/internal/render
            - kpatch.io/kpatch/internal/run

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
