package e2e

import (
	"net/http"
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

// refused runs kpatch, and fails the test if it writes anything.
func (s pinBox) refused(token string, code int, args ...string) outcome {
	s.t.Helper()
	_, p := s.proxied(func(r proxy.Request) proxy.Fault {
		if isRealWrite(r) {
			s.t.Errorf("a write: %s", r)
		}
		return proxy.Pass()
	})
	if token != "" {
		p.Config.BearerToken = token
	}
	return s.via(p.Config).kpatch(args...).expect(s.t, code)
}

func TestPinIsRefusedBeforeAnyWrite(t *testing.T) {
	s := newPinBox(t)
	s.owns("old", "a")
	s.create("owner", ownersWeb("1"))
	s.create("owner", "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: AAAA}}")
	for reason, args := range map[string][]string{
		"--no-undo":        pinning("cm/a", "pinned", "--no-undo"),
		"--field-selector": pinning("cm --field-selector=metadata.name=a", "pinned"),
		"Secret":           pinning("secret/a", "BBBB"),
		"replicas":         {"apply", "deploy/web", "-p", "spec: {replicas: 2}"},
		"credential":       {"apply", "cm/a", "-p", "data: {password: hunter2-hunter2}"},
		"immutable":        {"apply", "deploy/web", "-p", "spec: {selector: {matchLabels: {b: c}}, template: {metadata: {labels: {b: c}}}}"},
	} {
		s.refused("", 2, append(args, "--pin")...).printed(t, reason)
	}

	s.kubectl("create", "role", "patcher", "--verb=get,list,patch", "--resource=configmaps")
	s.kubectl("create", "rolebinding", "patcher", "--role=patcher", "--serviceaccount="+s.namespace+":default")
	s.eventually("^yes$", "auth", "can-i", "patch", "configmaps", "--as=system:serviceaccount:"+s.namespace+":default")
	token := strings.TrimSpace(s.kubectl("create", "token", "default"))
	s.refused(token, 7, pinning("cm/a", "pinned", "--pin")...).printed(t, "a pin needs get, list, create").printed(t, "kpatch render")

	// That user cannot end a pin either, but can see it.
	s.run(0, pinning("cm/a", "pinned", "--pin")...)
	s.refused(token, 7, "revert", "cm/a", "--name=mine").printed(t, "a pin needs")
	s.refused(token, 0, "status", "cm/a").printed(t, "in place (pinned)")
	s.run(0, "revert", "cm/a", "--name=mine")
}

func TestPinIsRefusedWithoutTheAPI(t *testing.T) {
	t.Parallel()
	s := pinBox{newSandbox(t)}
	s.owns("old", "a")
	// A later cluster is made to answer as one that lacks the API does.
	lacking, _ := s.proxied(func(r proxy.Request) proxy.Fault {
		if isRealWrite(r) {
			t.Errorf("a write: %s", r)
		}
		if servesPolicies() && strings.Contains(r.Path, "/mutatingadmissionpolicies") {
			return proxy.Status(http.StatusNotFound)
		}
		return proxy.Pass()
	})
	lacking.kpatch(pinning("cm/a", "pinned", "--pin")...).expect(t, 2).printed(t, "does not serve MutatingAdmissionPolicy").printed(t, "kpatch render")
}
