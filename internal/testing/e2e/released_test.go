package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/testing/simulate"
)

// releasedFolders returns a folder for each case that a release has patched. It holds original.yaml and stored.yaml,
// which are the objects before and after, with all that kpatch stored, and patches.yaml.
func releasedFolders(t *testing.T) []string {
	t.Helper()
	folders, err := filepath.Glob(filepath.Join(shared.root, "testdata", "golden", "*-release", "*"))
	if check(t, err); len(folders) == 0 {
		t.Fatal("there are no golden objects")
	}
	return folders
}

// restore makes the objects of a golden file exactly as they were stored, owners included, and returns their names.
// A companion keeps its name, but has to refer to the uid of its target, which is new. A patch set names its namespace, which was shop.
func (s *sandbox) restore(file string) []string {
	s.t.Helper()
	text, err := os.ReadFile(file)
	check(s.t, err)
	var names []string
	newUID := strings.NewReplacer()
	newNamespace := strings.NewReplacer(`"patchSet":"shop/`, `"patchSet":"`+s.namespace+"/", `"namespace":"shop"`, `"namespace":"`+s.namespace+`"`)
	for i, document := range strings.Split(newNamespace.Replace(string(text)), "---\n") {
		stored := &unstructured.Unstructured{Object: simulate.Parse(newUID.Replace(document))}
		resource, _ := meta.UnsafeGuessKindToResource(stored.GroupVersionKind())
		objects, oldUID := s.dynamic.Resource(resource).Namespace(s.namespace), stored.GetUID()
		stored.SetUID("")
		created, err := objects.Create(s.t.Context(), stored, metav1.CreateOptions{})
		check(s.t, err)
		if names = append(names, resource.Resource+"/"+stored.GetName()); i == 0 {
			newUID = strings.NewReplacer(marks.CompanionPrefix+string(oldUID), marks.CompanionPrefix+string(oldUID), string(oldUID), string(created.GetUID()))
		}
		// A write gives the values that it changes to its writer, so the owners need one of their own.
		for _, metadata := range []map[string]any{{"annotations": stored.GetAnnotations()}, {"managedFields": stored.GetManagedFields()}} {
			patch := newUID.Replace(fields.JSON(map[string]any{"metadata": metadata}))
			_, err = objects.Patch(s.t.Context(), stored.GetName(), types.MergePatchType, []byte(patch), metav1.PatchOptions{})
			check(s.t, err)
		}
	}
	return names
}

func TestObjectsOfEarlierReleasesAreUnchangedAndRevertExactly(t *testing.T) {
	t.Parallel()
	for _, folder := range releasedFolders(t) {
		t.Run(filepath.Base(filepath.Dir(folder))+"/"+filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			// In this repository's own work tree, the patches would be from another origin than their records.
			s := newSandbox(t)
			patches, err := os.ReadFile(filepath.Join(folder, "patches.yaml"))
			check(t, err)
			input := []string{"-f", s.write("patches.yaml", string(patches))}
			if filepath.Base(folder) == "beside" {
				s.besideChange()
			}
			if strings.HasPrefix(filepath.Base(folder), "resize") && !shared.Version.AtLeast(version.MajorMinor(1, 33)) {
				t.Skip("resizing in place needs Kubernetes 1.33")
			}
			targets := s.restore(filepath.Join(folder, "original.yaml"))
			original := s.snapshot(targets...)
			s.kubectl(append([]string{"delete", "--force"}, targets...)...)
			apply, revert := append([]string{"apply", "--wait=false"}, input...), append([]string{"revert", "--wait=false"}, input...)
			if slices.Contains(s.restore(filepath.Join(folder, "stored.yaml")), "configmaps/kpatch-set-platform") {
				apply, revert = append(apply, "--patch-set=platform", "--prune"), []string{"revert", "--patch-set=platform"}
			}
			stored := s.snapshot(targets...)
			if got := s.kpatch(apply...).expect(t, 0); !strings.Contains(got.stdout, "unchanged") || strings.Contains(got.stdout, "patched") {
				t.Errorf("want every patch unchanged, got %s", got)
			}
			// A half-finished write is finished. Nothing else is written.
			if rerun := s.snapshot(targets...); strings.Contains(stored, undo.PendingManager) == (rerun == stored) || strings.Contains(rerun, undo.PendingManager) {
				t.Errorf("the rerun led from\n%s\nto\n%s", stored, rerun)
			}
			s.kpatch(revert...).expect(t, 0)
			expectSame(t, original, s.snapshot(targets...))
			s.expectNoCompanions()
		})
	}
}

func TestVersionsOfEarlierReleasesAreRead(t *testing.T) {
	t.Parallel()
	restore := func(release, name string) (*sandbox, string) {
		s := newSandbox(t)
		return s, s.restore(filepath.Join(shared.root, "testdata", "golden", release, name, "stored.yaml"))[0]
	}
	back := []string{"revert", "cm,secret", "--name=mine", "--to-previous"}

	s, target := restore("third-release", "previous")
	status := s.kpatch("status", target, "-o", "json").expect(t, 0)
	for _, want := range []string{`"appliedBy": "admin"`, `"commit": "bfd9ca6da427b096de75b71b0cc49dde64971a0a"`, `"origin": "example.com/shop/infra"`, `"file": "patches.yaml"`} {
		status.printed(t, want)
	}
	s.kpatch(back...).expect(t, 0)
	s.expectData(target, `{"app.yaml":"level: info\nmode: 0644\n","size":"1"}`)

	s, _ = restore("third-release", "gone-back")
	s.kpatch(back...).expect(t, 0).printed(t, " unchanged\n")

	s, target = restore("third-release", "previous-credential")
	s.kpatch(back...).expect(t, 0)
	s.expectData(target, `{"password":"first-password","size":"0"}`)

	// Only the record knows which values are not to be shown.
	s, target = restore("third-release", "values")
	shown := s.kpatch("status", target, "--fields").expect(t, 0).stdout + s.kpatch(append(back, "--dry-run", "-o", "markdown")...).expect(t, 0).stdout
	if strings.Contains(shown, "very-secret") || strings.Contains(shown, "hooks.example/first") {
		t.Errorf("a value is not masked:\n%s", shown)
	}

	s, _ = restore("second-release", "secret")
	s.kpatch(back...).expect(t, 5).printed(t, "an older kpatch applied the patch")
}

func TestRestartsThatTheThirdReleaseOwesAreMade(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.restore(filepath.Join(shared.root, "testdata", "golden", "owed-restarts.yaml"))
	s.kpatch("revert", "cm", "--name=mine", "--wait=false").expect(t, 0)
	if got := s.snapshot("configmap/settings", "deployment/web"); strings.Contains(got, "restart.kpatch.io/owed") || !strings.Contains(got, "restartedAt") {
		t.Errorf("want the reader rolled and the note gone, got %s", got)
	}
}

// TestRevertOfAnyNameFinishesAWriteOfTheFirstRelease holds because that release's note does not say which patch it removes.
func TestRevertOfAnyNameFinishesAWriteOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	target := s.restore(filepath.Join(shared.root, "testdata", "golden", "first-release", "half-finished", "stored.yaml"))[0]
	s.kpatch("revert", "cm", "--name=gone", "--wait=false").expect(t, 0)
	if after := s.snapshot(target); strings.Contains(after, undo.PendingManager) {
		t.Errorf("the write is still unfinished: %s", after)
	}
}
