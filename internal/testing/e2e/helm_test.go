package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/testing/testcluster"
)

const helmChart = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    chart: {{ .Values.tag | quote }}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: app
          image: docker.io/web:{{ .Values.tag }}
          args: [--level=info, --chart={{ .Values.tag }}]
          env:
---
apiVersion: v1
kind: Secret
metadata: {name: web}
stringData: {password: from-the-chart, user: web}
`

// helmPatches change fields that the chart sets, and that it changes with each upgrade.
const helmPatches = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations: {$patch: replace, team: shop}
spec:
  template:
    spec:
      containers:
        - name: "*"
          image: {$regex: ['^docker\.io/', mirror.example/]}
          args: [{$patch: merge, $key: "="}, --level=debug]
          env: [{name: REGION, value: north}]
---
apiVersion: v1
kind: Secret
metadata: {name: web}
stringData: {password: from-the-patch}
`

// TestHelmKeepsThePatches runs the commands of the manual, with the plugin as it is shipped.
func TestHelmKeepsThePatches(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"4.2.0", "3.19.0"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			needBuild(t)
			helm := `helm() { "` + testcluster.HelmForTest(t, version) + `" "$@"; }; `
			check(t, os.CopyFS(filepath.Join(s.dir, "helm-plugin"), os.DirFS(filepath.Join(shared.root, "helm-plugin"))))
			s.write("chart/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n")
			s.write("chart/values.yaml", "tag: 1\n")
			s.write("chart/templates/web.yaml", helmChart)
			s.write("patches/web.yaml", helmPatches)
			commands := quoted(t, "docs/guides/render.md", "(?s)### Helm "+version[:1]+"\n.*?```sh\n(.*?)```")[0]
			s.shell(helm+commands).expect(t, 0)
			s.expectPatchedRelease("1")

			_, arguments, _ := strings.Cut(commands, "helm upgrade")
			upgrade := strings.TrimSpace("helm upgrade" + arguments)
			for _, tag := range []string{"2", "3"} {
				s.shell(helm+upgrade+" --set tag="+tag).expect(t, 0)
				s.expectPatchedRelease(tag)
			}
			s.shell(helm+"helm rollback shop 2").expect(t, 0)
			s.expectPatchedRelease("2")

			// A patch that has lost its target stops the upgrade before Helm writes anything.
			s.write("patches/gone.yaml", "{apiVersion: v1, kind: Service, metadata: {name: gone}, spec: {type: NodePort}}")
			s.shell(helm+upgrade+" --set tag=4").expect(t, 1).printed(t, "error while running post render")
			s.expectPatchedRelease("2")
			diagnose := quoted(t, "docs/guides/render.md", "(?m)^(helm template .*)$")[0]
			s.shell(helm+diagnose).expect(t, 4).printed(t, "service/gone: not found in the stream")

			s.kpatch("wait", "deploy/web").expect(t, 0)
			templates := s.kubectl("get", "replicasets", "--sort-by=.spec.template.spec.containers[0].image", "-o", "jsonpath={range .items[*]}"+helmTemplate+"{end}")
			expectSame(t, patchedTemplate("1")+patchedTemplate("2")+patchedTemplate("3"), templates)
		})
	}
}

const helmTemplate = `{.spec.template.spec.containers[0]['image', 'args', 'env']}{"\n"}`

func patchedTemplate(tag string) string {
	return "mirror.example/web:" + tag + ` ["--level=debug","--chart=` + tag + `"] [{"name":"REGION","value":"north"}]` + "\n"
}

func (s *sandbox) expectPatchedRelease(tag string) {
	s.t.Helper()
	got := s.kubectl("get", "deploy/web", "secret/web", "-o",
		"jsonpath={range .items[0]}"+helmTemplate+`{.metadata.annotations['team', 'chart', 'postrenderer\.helm\.sh/postrender-filename']}{end} {.items[1].data}`)
	expectSame(s.t, patchedTemplate(tag)+`shop {"password":"ZnJvbS10aGUtcGF0Y2g=","user":"d2Vi"}`, got)
}
