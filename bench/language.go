package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

// A patchForm is a patch that depends on the object, beside a plain one that does the same to the same objects.
type patchForm struct {
	name  string
	plain kind
	// document is like the plain one's. If it is empty, inline is one patch for all objects.
	document, inline string
	// kubectl has the arguments of kubectl patch for the object $name.
	kubectl string
}

func patchForms() []patchForm {
	const configMap, deployment = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\n", "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: %s\n"
	const operation, image = `[{"op": "add", "path": "/data/added", "value": "by a patch"}]`, `{"spec": {"template": {"spec": {"containers": [{"name": "app", "image": "mirror.example/web:1"}]}}}}`
	return []patchForm{{
		name: "JSON patches on ConfigMaps", plain: kind{configMap + "data:\n  added: by a patch\n", createConfigMap},
		document: configMap + "$jsonPatch: " + operation + "\n", kubectl: "configmap $name --type json -p '" + operation + "'",
	}, {
		name: "One wildcard patch on Deployments", plain: kind{deployment + "spec: {template: {spec: {containers: [{name: app, image: 'mirror.example/web:1'}]}}}\n", createPausedDeployment},
		inline: `spec: {template: {spec: {containers: [{name: "*", image: {$regex: ["^", mirror.example/]}}]}}}`, kubectl: "deployment $name -p '" + image + "'",
	}}
}

// comparePatchForms prints a table of its own, since each row has two runs of kpatch.
func (b *bench) comparePatchForms(ctx context.Context, chosen *regexp.Regexp) error {
	heading := "\n| Work, at 30 ms | Objects | kpatch | Plain patches | To plain | Loop of kubectl patch | Requests | Rerun | Its requests |\n|---|---|---|---|---|---|---|---|---|\n"
	for _, form := range patchForms() {
		for _, objects := range []int{20, 500} {
			if !chosen.MatchString(fmt.Sprintf("%s, %d objects", form.name, objects)) {
				continue
			}
			row, err := b.measurePatchForm(ctx, form, objects)
			if err != nil {
				return fmt.Errorf("%s: %w", form.name, err)
			}
			fmt.Printf("%s| %s | %d | %s |\n", heading, form.name, objects, row)
			heading = ""
		}
	}
	return nil
}

func (b *bench) measurePatchForm(ctx context.Context, form patchForm, objects int) (string, error) {
	w := workload{roundTrip: 30 * time.Millisecond, objects: objects, named: objects, kind: form.plain}
	written, again := w, w
	written.kind.document, again.repeats = form.document, true
	plainFile, formFile := filepath.Join(b.Dir, "plain.yaml"), filepath.Join(b.Dir, "form.yaml")
	if err := os.WriteFile(plainFile, w.file(), 0o600); err != nil {
		return "", err
	}
	apply := func(args ...string) []string {
		return append([]string{b.kpatch, "apply", "--force", "--wait=false"}, args...)
	}
	command := apply("deployments", "--all", "-p", form.inline)
	if form.document != "" {
		command = apply("-f", formFile)
		if err := os.WriteFile(formFile, written.file(), 0o600); err != nil {
			return "", err
		}
	}
	ours, plain := &contender{bench: b, workload: w, command: command}, &contender{bench: b, workload: w, command: apply("-f", plainFile)}
	rerun := &contender{bench: b, workload: again, command: command}
	if err := b.takeTurns(ctx, w, []*contender{ours, plain, rerun}); err != nil {
		return "", err
	}
	loop, err := b.timeKubectlLoop(ctx, w, form.kubectl)
	return fmt.Sprintf("%.3f s | %.3f s | %.2f× | %.1f s | %d | %.3f s | %d", ours.median().Seconds(), plain.median().Seconds(),
		ours.median().Seconds()/plain.median().Seconds(), loop.Seconds(), ours.requests, rerun.median().Seconds(), rerun.requests), err
}

// timeKubectlLoop runs only once, since it is itself the sum of a process for each object.
func (b *bench) timeKubectlLoop(ctx context.Context, w workload, arguments string) (time.Duration, error) {
	relay, err := proxy.StartRelay(b.Config, w.roundTrip)
	if err != nil {
		return 0, err
	}
	defer relay.Close()
	loop := &contender{bench: b, workload: w, command: []string{"sh", "-ec", `for name; do "$0" patch ` + arguments + "; done", filepath.Join(b.BinDir, "kubectl")}}
	for i := range w.objects {
		loop.command = append(loop.command, objectName(i))
	}
	if err := loop.time(ctx, relay.Config); err != nil {
		return 0, err
	}
	return loop.median(), nil
}

// createPausedDeployment makes one that rolls nothing out, so that the controllers take no time from the programs.
func createPausedDeployment(ctx context.Context, client kubernetes.Interface, namespace, name string) error {
	deployment := newDeployment(name)
	deployment.Spec.Paused = true
	_, err := client.AppsV1().Deployments(namespace).Create(ctx, deployment, metav1.CreateOptions{FieldManager: "installer"})
	return err
}
