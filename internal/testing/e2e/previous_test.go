package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

const bareMap = `{apiVersion: v1, kind: ConfigMap, metadata: {name: bare}, data: {a: "0"}}`

func editBareMap(name, patch string, more ...string) []string {
	return append([]string{"apply", "cm/bare", "--force", "--restart=false", "--name", name, "-p", patch}, more...)
}

func TestAuthorCostsNoRoundTrip(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", bareMap)
	knowsAuthor := func() bool {
		return strings.Contains(s.kpatch("status", "cm/bare", "-o", "json").expect(t, 0).stdout, "appliedBy")
	}
	// The dry run gets its answer only once the question has come, and the question only once the dry run has.
	asked, tried := make(chan struct{}), make(chan struct{})
	meet := func(own, other chan struct{}) proxy.Fault { return proxy.Before(func() { close(own); <-other }) }
	together, p := s.proxied(func(r proxy.Request) proxy.Fault {
		switch {
		case r.AsksWho():
			return meet(asked, tried)
		case r.IsDryRun():
			return meet(tried, asked)
		}
		return proxy.Pass()
	})
	together.kpatch(editBareMap("mine", `data: {a: "1"}`)...).expect(t, 0)
	if countRequests(p, proxy.Request.AsksWho) != 1 || !knowsAuthor() {
		t.Errorf("want an author from one question, got %s", p.Requests())
	}

	reading, p := s.proxied(nil)
	reading.kpatch(editBareMap("mine", `data: {a: "1"}`)...).expect(t, 0)
	reading.kpatch(editBareMap("mine", `data: {a: "2"}`, "--dry-run")...).expect(t, 0)
	reading.kpatch("diff", "cm/bare", "-p", `data: {b: "2"}`).expect(t, 1)
	if countRequests(p, proxy.Request.AsksWho) > 0 {
		t.Errorf("a run that writes nothing has asked: %s", p.Requests())
	}

	released := make(chan struct{})
	defer close(released)
	for i, fault := range []proxy.Fault{proxy.Status(http.StatusForbidden), proxy.Status(http.StatusServiceUnavailable), proxy.Before(func() { <-released })} {
		silent, _ := s.proxied(proxy.Once(proxy.Request.AsksWho, fault))
		if got := silent.kpatch(editBareMap("mine", fmt.Sprintf("data: {a: v%d}", i))...).expect(t, 0); strings.Contains(got.stderr, "warning") || knowsAuthor() {
			t.Errorf("fault %d: want no author and no warning, got %s", i, got)
		}
	}
}

func TestKeptVersionsGiveWay(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", bareMap)
	annotations := func() string { return s.jsonpath("{.metadata.annotations}", "cm/bare") }
	back := func(name string) outcome { return s.kpatch("revert", "cm/bare", "--name", name, "--to-previous") }

	// The record has only a hash of a long value, and so needs no companion for the password in it.
	s.kpatch(editBareMap("long", `data: {url: "postgres://me:hunter2secret@db/`+strings.Repeat("x", 600)+`"}`)...).expect(t, 0).printed(t, "it holds a credential")
	s.expectNoCompanions()
	s.kpatch(editBareMap("long", "data: {url: none}")...).expect(t, 0)
	back("long").expect(t, 5).printed(t, "is not kept")

	// A user who may not create Secrets can still edit a credential out.
	s.kpatch(editBareMap("login", "data: {password: hunter2secret}")...).expect(t, 0)
	refused, _ := s.proxied(func(r proxy.Request) proxy.Fault {
		if r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/secrets") {
			return proxy.Status(http.StatusForbidden)
		}
		return proxy.Pass()
	})
	refused.kpatch(editBareMap("login", "data: {user: me}")...).expect(t, 0).printed(t, "no Secret can be created")
	if strings.Contains(annotations(), "hunter2secret") {
		t.Errorf("a credential stands on the object: %s", annotations())
	}

	// A large text is kept while there is room, and makes way for another patch's record.
	s.kpatch(editBareMap("large", "data: {large: "+strings.Repeat("y", 30<<10)+"}")...).expect(t, 0)
	s.kpatch(editBareMap("large", "data: {large: small}")...).expect(t, 0)
	back("large").expect(t, 0).printed(t, " patched")
	s.create("helm", `{apiVersion: v1, kind: ConfigMap, metadata: {name: bare, annotations: {filler: `+strings.Repeat("z", 200<<10)+`}}, data: {a: `+strings.Repeat("w", 40<<10)+`}}`)
	s.kpatch(editBareMap("last", "data: {a: short}")...).expect(t, 0).printed(t, "the patch large: its text is not kept")
}

func TestForgedRecordRollsNoOtherWorkload(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", bareMap)
	s.create("helm", `{apiVersion: apps/v1, kind: Deployment, metadata: {name: other}, spec: {replicas: 0, selector: {matchLabels: {app: other}},
 template: {metadata: {labels: {app: other}}, spec: {containers: [{name: app, image: web}]}}}}`)
	original := s.snapshot("deployment/other")
	s.kpatch(editBareMap("mine", `data: {a: "1"}`)...).expect(t, 0)
	s.kpatch(editBareMap("mine", `data: {a: "2"}`)...).expect(t, 0)
	key, record := s.record("cm/bare", object.Named("mine").Manager)
	s.forgeRecord("cm/bare", key, `{"restart":{"token":"t","workloads":{"deployment.apps/other":"t"}},`+record[1:])
	for _, more := range [][]string{{"--restart"}, nil} {
		s.kpatch(append([]string{"revert", "cm/bare", "--name=mine", "--to-previous"}, more...)...).expect(t, 0)
		s.expectData("cm/bare", `{"a":"1"}`)
		expectSame(t, original, s.snapshot("deployment/other"))
	}
}

func TestKilledReturnIsFinishedByItsRerun(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", bareMap)
	s.create("helm", `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 0, selector: {matchLabels: {app: web}},
 template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: web, envFrom: [{configMapRef: {name: bare}}]}]}}}}`)
	token := func() string { return s.jsonpath("{.spec.template.metadata.annotations}", "deployment/web") }
	s.kpatch(editBareMap("mine", `data: {a: "1"}`, "--restart")...).expect(t, 0)
	s.kpatch(editBareMap("mine", `data: {a: "2"}`, "--restart")...).expect(t, 0)
	before, back := token(), []string{"revert", "cm/bare", "--name=mine", "--to-previous"}
	cut, _ := s.proxied(func(r proxy.Request) proxy.Fault {
		if r.IsWrite() && strings.HasSuffix(r.Path, "/web") {
			return proxy.Status(http.StatusForbidden)
		}
		return proxy.Pass()
	})
	cut.kpatch(back...).expect(t, 7)
	s.kpatch(back...).expect(t, 0).printed(t, "configmap/bare unchanged")
	if s.expectData("cm/bare", `{"a":"1"}`); token() == before {
		t.Errorf("the reader has not rolled: %s", before)
	}
}
