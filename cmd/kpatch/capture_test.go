package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"kpatch.io/kpatch/internal/problem"
)

const (
	baseManifests = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  template:
    spec:
      containers:
      - name: app
        args:
        - --level=info
        image: web:1
        ports:
        - containerPort: 80
---
apiVersion: example.com/v1
kind: Router
metadata:
  name: web
spec:
  routes:
  - name: a
    timeout: 1s
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:Web
rules:
- verbs:
  - get
`
	secretManifest = "---\n{apiVersion: v1, kind: Secret, metadata: {name: web}, stringData: {password: first-secret}}\n"
)

var asOverlay = strings.NewReplacer("info", "debug", "web:1", "web:2", "1s", "5s", "- get", "- list", "first-secret", "second-secret")

func inFolderWith(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestCapturedPatchesRenderTheOverlay(t *testing.T) {
	asWindowsSaves := "\ufeff" + strings.ReplaceAll(asOverlay.Replace(baseManifests), "\n", "\r\n")
	inFolderWith(t, map[string]string{"base.yaml": baseManifests, "overlay.yaml": asWindowsSaves})
	got := runCommandLine(t, "kpatch", "capture", "--base", "base.yaml", "-f", "overlay.yaml", "--output-dir", "out")
	files := []string{"deployment_web.yaml", "router.example.com_web.yaml", "clusterrole_system-web_bda5b245.yaml"}
	if want := "out/" + strings.Join(files, "\nout/") + "\n"; got.code != 0 || filepath.ToSlash(got.stdout) != want {
		t.Fatalf("got %+v, want %s", got, want)
	}
	streams, stdin, stdout, stderr := genericiooptions.NewTestIOStreams()
	stdin.WriteString(baseManifests)
	execute(t.Context(), []string{"kpatch", "render", "-f", "out"}, streams)
	if diff := cmp.Diff(asOverlay.Replace(baseManifests), stdout.String()+stderr.String()); diff != "" {
		t.Error(diff)
	}
}

func TestCaptureBetweenFiles(t *testing.T) {
	renamed := strings.ReplaceAll(asOverlay.Replace(baseManifests), "  name: web\n", "  name: prod-web\n  namespace: shop\n")
	configMap := func(name, data string) string {
		return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}, data: {" + data + "}}\n"
	}
	inFolderWith(t, map[string]string{
		"few.yaml":    configMap("web", "") + configMap("settings-7gdc49gk6d", "a: b"),
		"others.yaml": configMap("prod-web-admin", "admin: a") + configMap("prod-settings-62964dhdkc", "a: c"),
		"first.yaml":  strings.Replace(baseManifests, "- --level", "- serve\n        - --level", 1),
		"base.yaml":   baseManifests + secretManifest, "overlay.yaml": asOverlay.Replace(baseManifests + secretManifest), "renamed.yaml": renamed,
		"twice.yaml": secretManifest + secretManifest, "broken.yaml": "a: [", "v2.yaml": strings.ReplaceAll(baseManifests, "com/v1", "com/v2"),
	})
	for _, tt := range []struct {
		args          string
		code          problem.Class
		has, excludes string
	}{
		{"--base base.yaml -f base.yaml", 0, "found nothing to capture", "---"},
		{"--base base.yaml -f overlay.yaml", 0, "secret/web: left out as secret: data.password", "second-secret"},
		{"--base base.yaml -f overlay.yaml --show-secrets", 0, "stringData:\n  password: second-secret", "left out"},
		{"--base base.yaml -f overlay.yaml deploy", 0, "image: web:2", "Router"},
		{"--base base.yaml -f overlay.yaml deploy/api", problem.NotFound, "deployment.apps/api", "---"},
		{"--base base.yaml -f renamed.yaml", 0, "  name: web\n  namespace: shop\n", "name: prod-web"},
		{"--base few.yaml -f others.yaml", 0, "configmap/web: is only in --base", "admin: a"},
		{"--base few.yaml -f others.yaml", 0, "  name: settings-7gdc49gk6d\n", "name: prod"},
		{"--base base.yaml -f first.yaml", 0, "an entry that is added later is dropped: spec.template.spec.containers[name=app].args", "Router"},
		{"--base base.yaml -f renamed.yaml", 0, "secret/web: is only in --base", "is not in --base"},
		{"--base renamed.yaml -f base.yaml", 0, "a patch creates no object", "image"},
		{"--base base.yaml -f v2.yaml", problem.Invalid, "write both in one version", "---"},
		{"--base twice.yaml -f base.yaml", problem.Invalid, "twice.yaml:4: secret/web is at twice.yaml:2 too", "---"},
		{"--base broken.yaml -f base.yaml", problem.Invalid, "broken.yaml:1", "---"},
		{"--base base.yaml -f overlay.yaml --output-dir base.yaml", problem.Invalid, "base.yaml: cannot be written", "---"},
		{"--base base.yaml -f overlay.yaml -o json", 0, `"captured": "apiVersion: apps/v1\nkind: Deployment`, "second-secret"},
		{"--base base.yaml -f base.yaml -o json", 0, `"results": []`, "notes"},
		{"-f base.yaml", problem.Invalid, "pass --base FILE too", "---"},
		{"--base - -f -", problem.Invalid, "stdin can be read only once", "---"},
		{"--manager [", problem.Invalid, "bad --manager", "---"},
	} {
		got := runCommandLine(t, strings.Fields("kpatch capture "+tt.args)...)
		if output := got.stdout + got.stderr; got.code != tt.code || !strings.Contains(output, tt.has) || strings.Contains(output, tt.excludes) {
			t.Errorf("%s: got %+v, want exit %d, with %q and without %q", tt.args, got, tt.code, tt.has, tt.excludes)
		}
	}
}
