package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

func TestOptionalTargetDeletedBeforeItsWrite(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.kubectl("create", "configmap", "one")
	s.kubectl("create", "configmap", "two")
	faulty, _ := s.proxied(proxy.Once(proxy.Request.IsWrite, proxy.Before(func() { s.kubectl("delete", "configmap", "one") })))
	faulty.kpatch("apply", "cm", "one", "two", "-p", `data: {a: "1"}`, "--ignore-not-found", "--concurrency=1").expect(t, 0).
		printed(t, "configmap/one skipped\nconfigmap/two patched\n").printed(t, "skipped: it was deleted after it was read")
}

func TestManyNamespacesTakeOneList(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	const chosen = 18
	for i := range chosen + 1 {
		name := fmt.Sprintf("%s-%d", s.namespace, i)
		labels := map[string]string{s.namespace: fmt.Sprint(i < chosen)}
		_, err := shared.Client.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}, metav1.CreateOptions{})
		check(t, err)
		_, err = shared.Client.CoreV1().ConfigMaps(name).Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "settings"}}, metav1.CreateOptions{})
		check(t, err)
	}
	args := []string{"apply", "cm/settings", "--namespace-selector", s.namespace + "=true", "-p", `data: {a: "1"}`}
	if first := s.kpatch(args...).expect(t, 0); strings.Count(first.stdout, " patched") != chosen {
		t.Fatalf("want %d patched, got %s", chosen, first)
	}
	recorded, p := s.proxied(nil)
	if again := recorded.kpatch(args...).expect(t, 0); strings.Count(again.stdout, " unchanged") != chosen || len(p.Requests()) != 2 {
		t.Errorf("want %d unchanged from a list of namespaces and one of ConfigMaps, got %v and %s", chosen, p.Requests(), again)
	}
}

// TestUnfinishedWriteOfAnotherPatchMakesNoTarget stops another patch between its two writes, on an object that the selector does not match.
func TestUnfinishedWriteOfAnotherPatchMakesNoTarget(t *testing.T) {
	t.Parallel()
	theirs := changes()["remove"]
	for name, j := range map[string]job{"apply": {args: theirs.apply()}, "revert": {earlier: theirs.apply(), args: theirs.revert()}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			s.create("helm", theirs.original)
			original := s.snapshot(theirs.target)
			s.create("helm", `{apiVersion: v1, kind: ConfigMap, metadata: {name: chosen, labels: {app: web}}}`)
			file := s.write("patch.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {annotations: {kpatch.io/selector: app=web}}, data: {c: "1"}}`)
			s.kpatch("apply", "-f", file).expect(t, 0)
			if j.earlier != nil {
				s.kpatch(j.earlier...).expect(t, 0)
			}
			signalledAt(s, 1, proxy.Request.IsWrite, (*child).kill, j.args...)
			halfWritten := s.snapshot(theirs.target)
			if !strings.Contains(halfWritten, undo.PendingManager) {
				t.Fatalf("want an unfinished write, got %s", halfWritten)
			}

			for _, args := range [][]string{{"status", "-f", file}, {"status", "cm", "--name=patch.yaml"}, {"revert", "-f", file}} {
				if got := s.kpatch(args...).expect(t, 0).printed(t, "configmap/chosen"); strings.Contains(got.stdout, theirs.target) {
					t.Errorf("want no word of %s, got %s", theirs.target, got)
				}
			}
			expectSame(t, halfWritten, s.snapshot(theirs.target))

			// Its own name still finds it, even where the note is all that is left.
			s.kpatch("revert", "cm", "--name=mine").expect(t, 0).printed(t, theirs.target)
			expectSame(t, original, s.snapshot(theirs.target))
		})
	}
}
