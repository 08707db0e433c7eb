package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kpatch.io/kpatch/internal/testcluster/proxy"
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
