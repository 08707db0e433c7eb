package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/simulate"
	"kpatch.io/kpatch/internal/undo"
)

var released = flag.String("released", "", "a kpatch binary of the first release, for the tests that run it")

// firstRelease returns the folder of each object that the first release has patched. It holds original.yaml and stored.yaml,
// which are the object before and after, with all that kpatch stored, and patches.yaml.
func firstRelease(t *testing.T) []string {
	t.Helper()
	folders, err := filepath.Glob(filepath.Join(shared.root, "testdata", "golden", "first-release", "*"))
	if check(t, err); len(folders) == 0 {
		t.Fatal("there are no golden objects")
	}
	return folders
}

// restore makes the objects of a golden file exactly as they were stored, owners included, and returns the first one's name.
// The name of a companion holds the uid of its Secret, which is new.
func (s *sandbox) restore(file string) string {
	s.t.Helper()
	text, err := os.ReadFile(file)
	check(s.t, err)
	var target string
	newUID := strings.NewReplacer()
	for i, document := range strings.Split(string(text), "---\n") {
		stored := &unstructured.Unstructured{Object: simulate.Parse(newUID.Replace(document))}
		resource, _ := meta.UnsafeGuessKindToResource(stored.GroupVersionKind())
		objects, oldUID := s.dynamic.Resource(resource).Namespace(s.namespace), stored.GetUID()
		stored.SetUID("")
		created, err := objects.Create(s.t.Context(), stored, metav1.CreateOptions{})
		check(s.t, err)
		if i == 0 {
			target, newUID = resource.Resource+"/"+stored.GetName(), strings.NewReplacer(string(oldUID), string(created.GetUID()))
		}
		// A write gives the values that it changes to its writer, so the owners need one of their own.
		for _, metadata := range []map[string]any{{"annotations": stored.GetAnnotations()}, {"managedFields": stored.GetManagedFields()}} {
			patch := newUID.Replace(fields.JSON(map[string]any{"metadata": metadata}))
			_, err = objects.Patch(s.t.Context(), stored.GetName(), types.MergePatchType, []byte(patch), metav1.PatchOptions{})
			check(s.t, err)
		}
	}
	return target
}

func TestObjectsOfTheFirstReleaseAreUnchangedAndRevertExactly(t *testing.T) {
	t.Parallel()
	for _, folder := range firstRelease(t) {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			s, patches := newSandbox(t), filepath.Join(folder, "patches.yaml")
			target := s.restore(filepath.Join(folder, "original.yaml"))
			original := s.snapshot(target)
			s.kubectl("delete", target)
			s.restore(filepath.Join(folder, "stored.yaml"))
			stored := s.snapshot(target)
			if got := s.kpatch("apply", "-f", patches, "--wait=false").expect(t, 0); !strings.Contains(got.stdout, "unchanged") || strings.Contains(got.stdout, "patched") {
				t.Errorf("want every patch unchanged, got %s", got)
			}
			// A half-finished write is finished. Nothing else is written.
			if rerun := s.snapshot(target); strings.Contains(stored, undo.PendingManager) == (rerun == stored) || strings.Contains(rerun, undo.PendingManager) {
				t.Errorf("the rerun led from\n%s\nto\n%s", stored, rerun)
			}
			s.kpatch("revert", "-f", patches, "--wait=false").expect(t, 0)
			expectSame(t, original, s.snapshot(target))
			s.expectNoCompanions()
		})
	}
}

// TestRevertOfAnyNameFinishesAWriteOfTheFirstRelease holds because that release's note does not say which patch it removes.
func TestRevertOfAnyNameFinishesAWriteOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	target := s.restore(filepath.Join(shared.root, "testdata", "golden", "first-release", "half-finished", "stored.yaml"))
	s.kpatch("revert", "cm", "--name=gone", "--wait=false").expect(t, 0)
	if after := s.snapshot(target); strings.Contains(after, undo.PendingManager) {
		t.Errorf("the write is still unfinished: %s", after)
	}
}

func TestFirstReleaseRevertsWhatThisOneWrites(t *testing.T) {
	t.Parallel()
	if *released == "" {
		t.Skip("it needs -released")
	}
	for _, folder := range firstRelease(t) {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			s, patches := newSandbox(t), filepath.Join(folder, "patches.yaml")
			target := s.restore(filepath.Join(folder, "original.yaml"))
			original := s.snapshot(target)
			s.kpatch("apply", "-f", patches, "--wait=false").expect(t, 0)
			s.start("", *released, "apply", "-f", patches, "--wait=false").wait().expect(t, 0).printed(t, "unchanged")
			s.start("", *released, "revert", "-f", patches, "--wait=false").wait().expect(t, 0)
			expectSame(t, original, s.snapshot(target))
			s.expectNoCompanions()
		})
	}
}
