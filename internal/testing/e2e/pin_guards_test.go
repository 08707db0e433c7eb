package e2e

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync"
	"testing"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

func TestStrayMarksLeadToNoPolicy(t *testing.T) {
	s := newPinBox(t)
	tenant := pinBox{newSandbox(t)}
	s.owns("old", "a")
	tenant.owns("old", "a", "b")
	s.run(0, pinning("cm/a", "pinned", "--pin")...)
	var pinned map[string]any
	check(t, json.Unmarshal([]byte(s.kubectl("get", "cm/a", "-o", "json")), &pinned))
	mark := marks.PinsIn(pinned)[0]
	giveMark := func() { tenant.kubectl("annotate", "cm/a", mark.Key()+"="+mark.Text()) }

	// A copy in another namespace neither makes a plain patch a pin, nor ends the real one.
	giveMark()
	tenant.run(1, "status", "cm/a").printed(t, "drifted")
	tenant.run(0, pinning("cm -l app=web", "pinned", "--force")...)
	tenant.expectPolicies(0)
	tenant.run(0, "revert", "cm", "-l", "app=web", "--name=mine")
	giveMark()
	tenant.run(0, "revert", "cm/a", "--name=mine")
	s.run(0, "status", "cm/a").printed(t, "in place (pinned)")

	// Nor does a mark reach a policy that is not kpatch's.
	mark.Policy = "kpatch-" + s.namespace + "-0123456789ab"
	s.create("admin", "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: "+mark.Policy+"}, "+
		"spec: {policyName: "+mark.Policy+", validationActions: [Audit]}}")
	giveMark()
	tenant.run(0, "revert", "cm/a", "--name=mine")
	s.kubectl("delete", "validatingadmissionpolicybinding", mark.Policy)
	if left := tenant.snapshot("cm/a"); strings.Contains(left, "kpatch") {
		t.Errorf("the mark is left:\n%s", left)
	}
	s.run(0, "revert", "cm/a", "--name=mine")
}

func TestPlainPatchDoesNotMakeAPinLapse(t *testing.T) {
	s := newPinBox(t)
	s.create("owner", ownersWeb("1"))
	s.run(0, "apply", "deploy/web", "--pin", "--name=mine", "--wait=false", "-p", "spec: {template: {spec: {containers: [{name: app, resources: {limits: {cpu: 1}}}]}}}")
	s.run(3, "apply", "deploy/web", "--force", "--wait=false", "-p", "spec: {template: {spec: {containers: [{name: app, resources: {requests: {cpu: 2}}}]}}}").
		printed(t, "the pinned patch mine would lapse")
	s.run(0, "revert", "deploy/web", "--name=mine", "--wait=false")
}

func TestSelectorsPinTakesNothingOnceItHasEnded(t *testing.T) {
	s := newPinBox(t)
	selecting := func(selector string) string {
		return s.write("patch.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {annotations: {kpatch.io/selector: '"+selector+"'}}, data: {a: pinned}}")
	}
	s.owns("old", "a")
	s.run(0, "apply", "--pin", "-f", selecting("app=web"))

	// An edit of the selector closes the earlier one, which keeps the object that it has.
	s.create("owner", "{apiVersion: v1, kind: ConfigMap, metadata: {name: other, labels: {tier: front}}, data: {a: old}}")
	s.run(0, "apply", "--pin", "-f", selecting("tier=front"))
	s.owns("old", "b")
	s.expectValues("pinned old")

	// An object arrives between the revert's checks and its first write.
	var arrives sync.Once
	racing, _ := s.proxied(func(r proxy.Request) proxy.Fault {
		if isRealWrite(r) {
			arrives.Do(func() {
				const late = "{apiVersion: v1, kind: ConfigMap, metadata: {name: late, labels: {tier: front}}, data: {a: old}}"
				if err := sharedObjects().apply(t.Context(), s.namespace, "owner", late); err != nil {
					t.Error(err)
				}
			})
		}
		return proxy.Pass()
	})
	racing.kpatch("revert", "-f", "patch.yaml").expect(t, 5).printed(t, "configmap/late came under it")
	s.run(0, "revert", "-f", "patch.yaml")
	s.expectPolicies(0)

	// A revert that cannot tell whether a pin is left does not pass.
	failing, _ := s.proxied(func(r proxy.Request) proxy.Fault {
		if strings.Contains(r.Path, "/mutatingadmissionpolicies") {
			return proxy.Status(http.StatusBadRequest)
		}
		return proxy.Pass()
	})
	failing.kpatch("revert", "-f", "patch.yaml").expect(t, 7).printed(t, "look for pins")
}
