version: 2
project_name: kpatch

# kubectl finds a plugin by the name of its file, so the archives have these links beside the program.
before:
  hooks:
    - sh -c 'mkdir -p bin/links && cd bin/links && touch kpatch && ln -sf kpatch kubectl-kpatch && ln -sf kpatch kubectl_complete-kpatch'

builds:
  - &build
    id: unix
    main: ./cmd/kpatch
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    tags: [kustomize_disable_go_plugin_support]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  # Making a link takes a privilege on Windows, so there each name is a copy.
  - {<<: *build, id: windows, goos: [windows]}
  - {<<: *build, id: windows-plugin, goos: [windows], binary: kubectl-kpatch}
  - {<<: *build, id: windows-completion, goos: [windows], binary: kubectl_complete-kpatch}

archives:
  - id: unix
    ids: [unix]
    formats: [tar.gz]
    files: [LICENSE, README.md, docs/*.md, docs/*/*.md, helm-plugin/*, {src: bin/links/kubectl*, strip_parent: true}]
  - id: windows
    ids: [windows, windows-plugin, windows-completion]
    formats: [zip]
    files: [LICENSE, README.md, docs/*.md, docs/*/*.md, helm-plugin/*]
  # krew takes neither links nor several programs, and makes the plugin's name itself.
  - id: krew
    ids: [unix, windows]
    name_template: "kpatch-krew_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    files: [LICENSE]

checksum:
  name_template: checksums.txt

# The project has no download site. Whoever publishes the archives says where, in KPATCH_DOWNLOAD_URL.
krews:
  - name: kpatch
    ids: [krew]
    skip_upload: true
    url_template: '{{ envOrDefault "KPATCH_DOWNLOAD_URL" "https://example.invalid" }}/{{ .ArtifactName }}'
    short_description: Patch live objects, wait for them, and undo
    description: |
      Applies partial manifests to objects that somebody else created, waits
      until the change is ready, explains a failure early, and can take a
      patch back, values and owners both.

release:
  disable: true

changelog:
  disable: true
