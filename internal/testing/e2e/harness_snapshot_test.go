package e2e

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/yaml"
)

// snapshot describes what `kubectl get ARGS` finds.
func (c *objectClient) snapshot(dir, namespace string, args []string) (string, error) {
	got, err := c.get(dir, namespace, args)
	if err != nil {
		return "", err
	}
	if len(got.items) == 0 {
		return "", fmt.Errorf("%s found nothing, so a comparison would prove nothing", args)
	}
	return snapshotOf(got.items...)
}

// snapshotOf gives two objects the same text if they have the same content and the same owners.
func snapshotOf(objects ...unstructured.Unstructured) (string, error) {
	var documents []string
	for _, object := range objects {
		content, err := yaml.Marshal(snapshotContent(object.DeepCopy()))
		if err != nil {
			return "", err
		}
		owners, err := snapshotOwners(object.GetManagedFields())
		if err != nil {
			return "", err
		}
		documents = append(documents, string(content)+"owners:\n"+owners)
	}
	return strings.Join(documents, "---\n"), nil
}

// rolloutCounters are the annotations that change with each rollout, and that no revert could put back.
func rolloutCounters() []string {
	return []string{
		"deployment.kubernetes.io/revision",
		"deployment.kubernetes.io/revision-history",
		"deprecated.daemonset.template.generation",
	}
}

func snapshotContent(object *unstructured.Unstructured) map[string]any {
	delete(object.Object, "status")
	for _, field := range []string{"resourceVersion", "generation", "managedFields", "uid", "creationTimestamp"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	for _, key := range rolloutCounters() {
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", key)
	}
	if len(object.GetAnnotations()) == 0 {
		object.SetAnnotations(nil)
	}
	return object.Object
}

// snapshotOwners has one line for each manager and field, so that a diff names both.
func snapshotOwners(entries []metav1.ManagedFieldsEntry) (string, error) {
	var lines []string
	for _, entry := range entries {
		if entry.Subresource == "status" {
			continue
		}
		owner := strings.TrimSpace(fmt.Sprintf("%s %s %s %s", entry.Manager, entry.Operation, entry.APIVersion, entry.Subresource))
		var fields fieldpath.Set
		if entry.FieldsV1 != nil {
			if err := fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())); err != nil {
				return "", err
			}
		}
		if fields.Empty() {
			lines = append(lines, "- "+owner+": nothing\n")
		}
		fields.Iterate(func(path fieldpath.Path) {
			if !slices.Contains(rolloutCounters(), strings.TrimPrefix(path.String(), ".metadata.annotations.")) {
				lines = append(lines, "- "+owner+": "+path.String()+"\n")
			}
		})
	}
	slices.Sort(lines)
	return strings.Join(lines, ""), nil
}

func expectSame(t testing.TB, before, after string) {
	t.Helper()
	if before != after {
		t.Fatalf("content or owners differ:\n%s", udiff.Unified("before", "after", before, after))
	}
}

func TestSnapshotText(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	manifest := "apiVersion: v1\ndata:\n  mode: fast\nkind: ConfigMap\nmetadata:\n  name: settings\n  namespace: " + s.namespace + "\n"
	s.kubectl("apply", "--server-side", "--field-manager=first", "-f", s.write("in/settings.yaml", manifest))
	if got, want := s.snapshot("configmap/settings"), manifest+"owners:\n- first Apply v1: .data.mode\n"; got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
