package e2e

import (
	"bytes"
	"fmt"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"

	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
	"kpatch.io/kpatch/internal/testing/testcluster/webhook"
)

func TestWebhookThatIsDownIsWaitedFor(t *testing.T) {
	t.Parallel()
	s, c := newSandbox(t), changes()["set"]
	s.create("helm", c.original)
	gate := s.webhook(webhook.Options{Resources: []string{"configmaps"}, Review: func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse { return webhook.Allow() }})
	check(t, gate.Down())
	attempts := 0
	through, _ := s.proxied(func(r proxy.Request) proxy.Fault {
		if attempts++; attempts == 4 {
			return proxy.Before(func() { check(t, gate.Up()) })
		}
		return proxy.Pass()
	})
	through.kpatch(c.apply()...).expect(t, 0)
	s.expectData(c.target, c.data)
}

func TestDenialIsNotRetried(t *testing.T) {
	t.Parallel()
	s, c := newSandbox(t), changes()["secret"]
	s.create("helm", c.original)
	var reviews atomic.Int64
	s.webhook(webhook.Options{Resources: []string{"secrets"}, Review: func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
		reviews.Add(1)
		return webhook.Deny("AAA2 may not replace AAA1")
	}})
	s.kpatch(c.apply()...).expect(t, 2).printed(t, "*** may not replace ***")
	if reviews.Load() != 1 {
		t.Errorf("want one review, got %d", reviews.Load())
	}
}

func TestMutationIsReportedAndWrittenOnce(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"set", "remove"} {
		for name, varies := range map[string]int64{"steady": 0, "new-each-time": 1} {
			t.Run(way+"/"+name, func(t *testing.T) {
				t.Parallel()
				s, c := newSandbox(t), changes()[way]
				s.create("helm", c.original)
				original := s.snapshot(c.target)
				var serial atomic.Int64
				s.webhook(webhook.Options{Resources: []string{"configmaps"}, Mutating: true, Review: func(r *admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
					if !bytes.Contains(r.Object.Raw, []byte(`"a":"2"`)) {
						return webhook.Allow()
					}
					return webhook.Mutate(fmt.Sprintf(`[{"op": "replace", "path": "/data/a", "value": "mutated-%d"}]`, serial.Add(varies)))
				}})
				s.kpatch(c.apply()...).expect(t, 0).printed(t, `the server stores data.a as "mutated-`)
				counted, p := s.proxied(nil)
				counted.kpatch(c.apply()...).expect(t, 0).printed(t, " unchanged\n")
				if countRequests(p, proxy.Request.IsWrite) > 0 {
					t.Errorf("a rerun wrote: %s", p.Requests())
				}
				s.kpatch(c.revert()...).expect(t, 0)
				expectSame(t, original, s.snapshot(c.target))
			})
		}
	}
}
