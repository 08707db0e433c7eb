package e2e

import (
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

// holdDeletion makes an object with three finalizers, and begins to delete it.
func holdDeletion(s *sandbox, kind, name string) {
	s.create("operator", "{apiVersion: v1, kind: "+kind+", metadata: {name: "+name+", finalizers: [example.com/a, example.com/b, example.com/c]}}")
	s.kubectl("delete", kind, name, "--wait=false")
}

func expectFinalizers(s *sandbox, object, want string) {
	s.t.Helper()
	if got := s.jsonpath("{.metadata.finalizers[*]}{.metadata.annotations}", object); got != want {
		s.t.Fatalf("want only the finalizers %q, got %q", want, got)
	}
}

func TestFinalizersComeOffAnObjectThatIsBeingDeleted(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	holdDeletion(s, "Secret", "login")
	// A terminating namespace takes no new Secret, so there can be no companion.
	s.kubectl("delete", "namespace", s.namespace, "--wait=false")

	first := []string{"secret/login", "-p", "metadata: {$deleteFromPrimitiveList/finalizers: [example.com/a]}"}
	s.kpatch(append([]string{"status"}, first...)...).expect(t, 1)
	s.kpatch(append([]string{"apply", "--force"}, first...)...).expect(t, 0).printed(t, "secret/login patched").printed(t, "has no undo")
	expectFinalizers(s, "secret/login", "example.com/b example.com/c")
	s.kpatch(append([]string{"apply"}, first...)...).expect(t, 0).printed(t, "secret/login unchanged")
	s.kpatch(append([]string{"status"}, first...)...).expect(t, 0)

	// Any other change to it still cannot work.
	s.kpatch("apply", "secret/login", "--no-undo", "--dry-run", "-p", "metadata: {labels: {a: b}}").expect(t, 0)
	s.kpatch("wait", "secret/login").expect(t, 5).printed(t, "is being deleted")

	for _, word := range []string{"patched", "unchanged"} {
		s.kpatch("apply", "secret/login", "--force", "--type=merge", "-p", `{"metadata": {"finalizers": ["example.com/c"]}}`).expect(t, 0).printed(t, word)
		expectFinalizers(s, "secret/login", "example.com/c")
	}

	last := s.kpatch("apply", "secret/login", "--force", "--rollback-on-failure", "-p", "metadata: {finalizers: null}").expect(t, 0).printed(t, "no finalizer left")
	if strings.Contains(last.stderr, "to undo") {
		t.Errorf("want no undo command for what is gone, got %s", last)
	}
}

func TestLostAnswerRemovesOnlyOneFinalizer(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	holdDeletion(s, "ConfigMap", "settings")
	remove := func(path string) outcome {
		faulty, _ := s.proxied(proxy.Once(proxy.Request.IsWrite, proxy.ResetAfter()))
		return faulty.kpatch("apply", "cm/settings", "--force", "-p", `[{"op": "remove", "path": "`+path+`"}]`).expect(t, 0).printed(t, "patched")
	}
	remove("/metadata/finalizers/0").printed(t, "a rerun would remove another")
	expectFinalizers(s, "cm/settings", "example.com/b example.com/c")
	remove("/metadata/finalizers").printed(t, "no finalizer left")
}
