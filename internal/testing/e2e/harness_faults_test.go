package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
	"kpatch.io/kpatch/internal/testing/testcluster/webhook"
)

// proxied returns the same sandbox with programs that connect through a new fault proxy.
func (s *sandbox) proxied(hook proxy.Hook) (*sandbox, *proxy.Proxy) {
	s.t.Helper()
	p, err := proxy.Start(shared.Config, hook)
	check(s.t, err)
	s.t.Cleanup(p.Close)
	return s.via(p.Config), p
}

// relayed returns the same sandbox with programs that are a round trip away from the server.
func (s *sandbox) relayed(roundTrip time.Duration) *sandbox {
	s.t.Helper()
	r, err := proxy.StartRelay(shared.Config, roundTrip)
	check(s.t, err)
	s.t.Cleanup(r.Close)
	return s.via(r.Config)
}

// webhook registers an admission webhook for the sandbox's namespace, until the test ends.
func (s *sandbox) webhook(options webhook.Options) *webhook.Webhook {
	s.t.Helper()
	options.Namespace = s.namespace
	w, err := webhook.Start(s.t.Context(), shared.Client, options)
	check(s.t, err)
	s.t.Cleanup(func() { check(s.t, w.Close()) })
	return w
}

func TestProxyFaultsAWrite(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	exists := func(name string) bool {
		_, err := shared.Client.CoreV1().ConfigMaps(s.namespace).Get(t.Context(), name, metav1.GetOptions{})
		return err == nil
	}
	const unanswered = `Post "https://` // A reset reaches Go's client as either "connection reset" or "unexpected EOF".
	seen := make(chan bool, 2)
	for _, c := range []struct {
		name         string
		fault        proxy.Fault
		code, writes int
		landed       bool
		stderr       string
	}{
		{"pass", proxy.Pass(), 0, 1, true, ""},
		{"throttled", proxy.Status(http.StatusTooManyRequests), 0, 2, true, ""},
		{"broken", proxy.Status(http.StatusInternalServerError), 1, 1, false, "injected fault"},
		{"unauthorized", proxy.Status(http.StatusUnauthorized), 1, 1, false, "credentials"},
		{"reset", proxy.Reset(), 1, 1, false, unanswered},
		{"reset-after", proxy.ResetAfter(), 1, 1, true, unanswered},
		{"before", proxy.Before(func() { seen <- exists("before") }), 0, 1, true, ""},
		{"after", proxy.After(func() { seen <- exists("after") }), 0, 1, true, ""},
	} {
		through, p := s.proxied(proxy.Once(proxy.Request.IsWrite, c.fault))
		got := through.start("", "kubectl", "create", "configmap", c.name).wait()
		writes := slices.DeleteFunc(p.Requests(), func(r proxy.Request) bool { return !r.IsWrite() })
		if got.code != c.code || !strings.Contains(got.stderr, c.stderr) || len(writes) != c.writes || exists(c.name) != c.landed {
			t.Fatalf("%s: landed=%t after %s; %s", c.name, exists(c.name), writes, got)
		}
		if w := writes[0]; w.Path != "/api/v1/namespaces/"+s.namespace+"/configmaps" || !strings.HasPrefix(w.UserAgent(), "kubectl/") {
			t.Errorf("%s: recorded %s from %s", c.name, w, w.UserAgent())
		}
	}
	if before, after := <-seen, <-seen; before || !after {
		t.Errorf("the object existed in Before: %t, and in After: %t", before, after)
	}
}

// watchThrough watches the ConfigMap "watched" with a fault, and returns when its first event has passed.
func watchThrough(s *sandbox, fault proxy.Fault) <-chan watch.Event {
	s.t.Helper()
	_, p := s.proxied(proxy.Once(proxy.Request.IsWatch, fault))
	w, err := dynamic.NewForConfigOrDie(p.Config).Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).
		Namespace(s.namespace).Watch(s.t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=watched", ResourceVersion: "0"})
	check(s.t, err)
	s.t.Cleanup(w.Stop)
	if event := <-w.ResultChan(); event.Type != watch.Added {
		s.t.Fatalf("first event: %v", event)
	}
	return w.ResultChan()
}

func TestProxyCutsWatches(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.kubectl("create", "configmap", "watched")
	cut := make(chan struct{})
	whole, expired, silent := watchThrough(s, proxy.Pass()), watchThrough(s, proxy.ExpireWatch(cut)), watchThrough(s, proxy.SilenceWatch(cut))
	close(cut)
	s.kubectl("label", "configmap/watched", "changed=yes")
	if event := <-whole; event.Type != watch.Modified {
		t.Errorf("the whole watch gave %v", event)
	}
	if event := <-expired; event.Type != watch.Error || !apierrors.IsResourceExpired(apierrors.FromObject(event.Object)) {
		t.Errorf("the expired watch gave %v", event)
	}
	select {
	case event := <-silent:
		t.Errorf("the silent watch ended or gave %v", event)
	case <-time.After(300 * time.Millisecond):
	}
}

func TestRelayAddsRoundTrips(t *testing.T) {
	t.Parallel()
	const roundTrip = 300 * time.Millisecond
	far, began := newSandbox(t).relayed(roundTrip), time.Now()
	got := far.kubectl("get", "--raw", "/livez/ping")
	if took := time.Since(began); got != "ok" || took < 3*roundTrip { // TCP, TLS and the request
		t.Errorf("got %q after %s", got, took)
	}
}

func TestWebhooks(t *testing.T) {
	t.Parallel()
	s, elsewhere := newSandbox(t), newSandbox(t)
	s.webhook(webhook.Options{Resources: []string{"configmaps"}, Mutating: true, Review: func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
		return webhook.Mutate(`[{"op": "add", "path": "/metadata/labels", "value": {"seen": "yes"}}]`)
	}})
	gate := s.webhook(webhook.Options{Resources: []string{"configmaps"}, Review: func(r *admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
		if r.Name == "bad" {
			return webhook.Deny("not that name")
		}
		return webhook.Allow()
	}})
	refused := func(name, reason string) {
		t.Helper()
		if got := s.start("", "kubectl", "create", "configmap", name).wait().expect(t, 1); !strings.Contains(got.stderr, reason) {
			t.Errorf("want %q, got %s", reason, got)
		}
	}
	refused("bad", "denied the request: not that name")
	check(t, gate.Down())
	refused("good", "failed calling webhook")
	elsewhere.kubectl("create", "configmap", "bad")
	check(t, gate.Up())
	if got := s.kubectl("create", "configmap", "good", "-o", "jsonpath={.metadata.labels.seen}"); got != "yes" {
		t.Errorf("the mutated label is %q", got)
	}
}

func TestServiceAccountTokenMeetsRBAC(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.kubectl("create", "role", "reader", "--verb=get", "--resource=serviceaccounts")
	s.kubectl("create", "rolebinding", "reader", "--role=reader", "--serviceaccount="+s.namespace+":default")
	_, p := s.proxied(nil)
	p.Config.BearerToken = strings.TrimSpace(s.kubectl("create", "token", "default"))
	limited := s.via(p.Config)
	limited.eventually(`^serviceaccount/default$`, "get", "serviceaccount/default", "-o", "name")
	if got := limited.start("", "kubectl", "get", "secrets").wait().expect(t, 1); !strings.Contains(got.stderr, "Forbidden") {
		t.Errorf("want Forbidden, got %s", got)
	}
}
