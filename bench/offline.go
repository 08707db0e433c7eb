package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"kpatch.io/kpatch/internal/testing/testcluster"
)

const renderedDeployment = `apiVersion: apps/v1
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

const renderedPatch = `apiVersion: apps/v1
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

const (
	streamFile = "stream.yaml"
	yqVersion  = "4.53.2"
	// yqEdit does what rolesEdit does.
	yqEdit = `.data.text |= (from_yaml | (.[] | select(.rolearn == "role-0") | .username) = "changed" | . += [{"rolearn": "new", "groups": ["c"]}] | to_yaml)`
)

// A rendering is some manifests and the patches for them.
type rendering struct{ stream, patches string }

func deploymentsToRender(count int) rendering {
	return rendering{forEach(count, renderedDeployment), forEach(count, renderedPatch)}
}

func (b *bench) offlineCases(binDir string) []benchCase {
	kustomize := func(runs int) *contender {
		return b.onFiles("kustomize", runs, filepath.Join(binDir, "kubectl"), "kustomize", ".")
	}
	text := "data:\n  text: |\n    " + strings.ReplaceAll(strings.TrimSuffix(roles(900), "\n"), "\n", "\n    ") + "\n"
	const edit = "Edit 900 KiB with `$yaml`"
	return []benchCase{
		b.render("Render 1 Deployment", deploymentsToRender(1), 8, kustomize(8)),
		b.render("Render 1,000", deploymentsToRender(1000), 4, kustomize(1)),
		// The time of kustomize grows with the square of the count.
		b.render("Render 5,000", deploymentsToRender(5000), 1),
		{edit, func(ctx context.Context) ([]row, error) {
			var rivals []*contender
			switch yq, err := testcluster.FetchYq(ctx, yqVersion); {
			case errors.Is(err, testcluster.ErrNoMicromamba):
				fmt.Fprintln(os.Stderr, "bench: yq is left out:", err)
			case err != nil:
				return nil, err
			default:
				rivals = append(rivals, b.onFiles("yq "+yqVersion, 4, yq, yqEdit))
			}
			return b.render(edit, rendering{forEach(1, configMapHeader+text), forEach(1, configMapHeader+rolesEdit)}, 4, rivals...).measure(ctx)
		}},
	}
}

// onFiles returns a contender that runs among a rendering's files, with the manifests on its standard input.
func (b *bench) onFiles(name string, runs int, args ...string) *contender {
	return &contender{name: name, runs: runs, prepare: func(ctx context.Context) (*exec.Cmd, error) {
		stream, err := os.ReadFile(filepath.Join(b.dir, streamFile))
		cmd := exec.CommandContext(ctx, args[0], args[1:]...)
		cmd.Dir, cmd.Env, cmd.Stdin = b.dir, []string{"HOME=" + b.dir}, bytes.NewReader(stream)
		return cmd, err
	}}
}

// render is a case that also makes sure that the programs have done the same work.
func (b *bench) render(name string, r rendering, runs int, rivals ...*contender) benchCase {
	return benchCase{name, func(ctx context.Context) ([]row, error) {
		if err := errors.Join(b.write(streamFile, r.stream), b.write(inputFile, r.patches),
			b.write("kustomization.yaml", "resources: ["+streamFile+"]\npatches: [{path: "+inputFile+"}]\n")); err != nil {
			return nil, err
		}
		ours := b.onFiles("kpatch", runs, b.kpatch, "render", "-f", inputFile)
		rows, err := b.compare(name, ours, rivals...).measure(ctx)
		for _, rival := range rivals {
			if err == nil {
				err = checkSameObjects(ours, rival)
			}
		}
		return rows, err
	}}
}

func checkSameObjects(ours, rival *contender) error {
	got, err := objectsIn(ours.printed)
	want, rivalErr := objectsIn(rival.printed)
	if err := errors.Join(err, rivalErr); err != nil {
		return err
	}
	if diff := cmp.Diff(want, got); diff != "" {
		return fmt.Errorf("%s and kpatch give different objects:\n%.2000s", rival.name, diff)
	}
	return nil
}

// objectsIn decodes a stream, and the YAML in the strings of its ConfigMaps, whose layout may differ.
func objectsIn(stream string) (objects []map[string]any, err error) {
	for document := range strings.SplitSeq(strings.TrimPrefix(stream, "---\n"), "---\n") {
		var obj map[string]any
		if err := yaml.Unmarshal([]byte(document), &obj); err != nil {
			return nil, err
		}
		data, _ := obj["data"].(map[string]any)
		for key, text := range data {
			var inner any
			if err := yaml.Unmarshal(fmt.Append(nil, text), &inner); err != nil {
				return nil, err
			}
			data[key] = inner
		}
		objects = append(objects, obj)
	}
	return objects, nil
}
