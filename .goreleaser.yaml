version: 2
project_name: kpatch

builds:
  - main: ./cmd/kpatch
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    tags: [kustomize_disable_go_plugin_support]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    files: [LICENSE, README.md, docs/*.md]

checksum:
  name_template: checksums.txt

# The project has no download site. Whoever publishes the archives says where, in KPATCH_DOWNLOAD_URL.
krews:
  - name: kpatch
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
