package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

// A rendering is some Deployments with one patch each, as files that both programs can read.
type rendering struct {
	name        string
	deployments int
	// withKustomize is unset where kustomize would take too long, since its time grows with the square of the count.
	withKustomize bool
}

const renderedDeployment = `---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: NAME
  labels:
    app.kubernetes.io/name: NAME
    app.kubernetes.io/part-of: shop
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: NAME
  template:
    metadata:
      labels:
        app.kubernetes.io/name: NAME
    spec:
      containers:
        - name: app
          image: registry.example/web:1
          args: [--port=8080, --level=info]
          env:
            - name: MODE
              value: production
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            httpGet: {path: /ready, port: http}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
`

const renderedPatch = `---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: NAME
spec:
  replicas: 3
  template:
    spec:
      containers:
        - name: app
          image: registry.example/web:2
          resources:
            limits: {memory: 256Mi}
`

func benchRender(ctx context.Context, kpatch, kubectl string, runs int, chosen *regexp.Regexp) error {
	renderings := slices.DeleteFunc([]rendering{
		{"Render 1 Deployment", 1, true},
		{"Render 1,000 Deployments", 1000, true},
		{"Render 10,000 Deployments", 10000, false},
	}, func(r rendering) bool { return !chosen.MatchString(r.name) })
	if len(renderings) == 0 {
		return nil
	}
	fmt.Println("| Work, with no cluster | kpatch | kubectl kustomize | Ratio |\n|---|---|---|---|")
	for _, r := range renderings {
		ours, theirs, err := r.compare(ctx, kpatch, kubectl, runs)
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		fmt.Printf("| %s | %.3f s | ", r.name, ours.median().Seconds())
		if r.withKustomize {
			fmt.Printf("%.3f s | %.2f× |\n", theirs.median().Seconds(), theirs.median().Seconds()/ours.median().Seconds())
		} else {
			fmt.Println("| |")
		}
	}
	fmt.Println()
	return nil
}

func (r rendering) compare(ctx context.Context, kpatch, kubectl string, runs int) (ours, theirs figures, err error) {
	dir, err := os.MkdirTemp("", "kpatch-bench-")
	if err != nil {
		return ours, theirs, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	stream := r.repeat(renderedDeployment)
	for name, text := range map[string]string{
		"stream.yaml": stream, "patches.yaml": r.repeat(renderedPatch),
		"kustomization.yaml": "resources: [stream.yaml]\npatches: [{path: patches.yaml}]\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return ours, theirs, err
		}
	}
	if r.deployments == 1 {
		runs *= 5
	}
	for range runs {
		render := exec.CommandContext(ctx, kpatch, "render", "-f", filepath.Join(dir, "patches.yaml"))
		render.Stdin = strings.NewReader(stream)
		rendered, err := ours.record(render)
		if err == nil && r.withKustomize {
			var built string
			built, err = theirs.record(exec.CommandContext(ctx, kubectl, "kustomize", dir))
			err = errors.Join(err, checkSameObjects(rendered, built))
		}
		if err != nil {
			return ours, theirs, err
		}
	}
	return ours, theirs, nil
}

func (r rendering) repeat(document string) string {
	var text strings.Builder
	for i := range r.deployments {
		text.WriteString(strings.ReplaceAll(document, "NAME", objectName(i)))
	}
	return text.String()
}

// record times a command, and returns its output.
func (f *figures) record(cmd *exec.Cmd) (string, error) {
	began := time.Now()
	out, err := output(cmd)
	f.times = append(f.times, time.Since(began))
	return out, err
}

// checkSameObjects makes sure that the two programs have done the same work.
func checkSameObjects(rendered, built string) error {
	var objects [2][]any
	for i, stream := range []string{rendered, built} {
		for document := range strings.SplitSeq(strings.TrimPrefix(stream, "---\n"), "---\n") {
			var obj any
			if err := yaml.Unmarshal([]byte(document), &obj); err != nil {
				return err
			}
			objects[i] = append(objects[i], obj)
		}
	}
	if diff := cmp.Diff(objects[0], objects[1]); diff != "" {
		return fmt.Errorf("kpatch and kustomize give different objects:\n%s", diff)
	}
	return nil
}
