package e2e

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"

	"kpatch.io/kpatch/internal/testing/testcluster/webhook"
)

// newGadget makes an object whose owner applies it in the older of two API versions.
func (s *sandbox) newGadget() (group, target string) {
	group = s.namespace + ".test"
	s.define(group, "Gadget", "Namespaced", "", "v1", "v1beta1")
	s.create("helm", "{apiVersion: "+group+`/v1beta1, kind: Gadget, metadata: {name: main}, data: {a: "1", b: "1"}}`)
	return group, "gadgets.v1." + group + "/main"
}

func (s *sandbox) expectOwners(target string, want ...string) {
	s.t.Helper()
	_, owners, _ := strings.Cut(s.snapshot(target), "owners:\n")
	for _, line := range want {
		if !strings.Contains(owners, line+"\n") {
			s.t.Errorf("want %q among the owners:\n%s", line, owners)
		}
	}
}

func TestOwnersOutliveAnAPIVersionThatIsDropped(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ before, after string }{
		"a plain patch":       {after: `data: {a: "2"}`},
		"a removal":           {after: `data: {a: null}`},
		"a patch from before": {before: `data: {a: "2"}`},
		// The owner has no field left, so only the record names the version.
		"only the record": {before: `data: null`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			group, target := s.newGadget()
			if c.before != "" {
				s.kpatch("apply", strings.Replace(target, ".v1.", ".v1beta1.", 1), "--name=mine", "--force", "-p", c.before).expect(t, 0)
			}
			s.define(group, "Gadget", "Namespaced", "", "v1")
			s.eventually("^v1$", "get", "crd", "gadgets."+group, "-o", "jsonpath={.spec.versions[*].name}")
			_, err := pollOutput(invocation{dir: s.dir, env: s.env, args: []string{"kubectl", "get", "--raw", "/apis/" + group}}, "v1beta1", false)
			check(t, err)
			if c.after != "" {
				s.kpatch("apply", target, "--name=mine", "--force", "-p", c.after, "--timeout=20s").expect(t, 0)
			}
			s.kpatch("revert", target, "--name=mine").expect(t, 0).printed(t, " reverted\n")
			s.expectData(target, `{"a":"1","b":"1"}`)
			s.expectOwners(target, "helm Apply "+group+"/v1: .data.a", "helm Apply "+group+"/v1: .data.b")
		})
	}
}

func TestNothingIsWrittenWhileAConversionWebhookIsDown(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	group, target := s.newGadget()
	s.kpatch("apply", target, "--name=earlier", "-p", `data: {c: "1"}`).expect(t, 0)
	before := s.snapshot(target)
	// Nothing listens on this port of the test's own machine.
	s.define(group, "Gadget", "Namespaced", `, conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1:1/"}}}`, "v1", "v1beta1")
	for s.start("", "kubectl", "get", "--request-timeout=2s", strings.Replace(target, ".v1.", ".v1beta1.", 1)).wait().code == 0 {
		continue
	}
	for _, args := range [][]string{{"apply", "-p", `data: {a: "2"}`, "--force"}, {"apply", "-p", "data: {a: null}", "--force"}, {"revert", "--name=earlier"}} {
		s.kpatch(append(args, target)...).expect(t, 7).printed(t, "conversion webhook")
	}
	expectSame(t, before, s.snapshot(target))
	// A definition whose webhook is down would hold up the deletion of every namespace.
	s.define(group, "Gadget", "Namespaced", ", conversion: {strategy: None}", "v1", "v1beta1")
}

func TestRecordThatWouldOutgrowEtcdIsRefused(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	group, target := s.newGadget()
	s.create("filler", fmt.Sprintf("{apiVersion: %s/v1, kind: Gadget, metadata: {name: main}, filler: %s, text: %s}", group, strings.Repeat("x", 1400<<10), strings.Repeat("y", 100<<10)))
	patch := s.write("patch.yaml", "{data: {b: null}, text: "+strings.Repeat("z", 100<<10)+"}")
	s.kpatch("apply", target, "--force", "-f", patch).expect(t, 2).printed(t, "that etcd holds")
	s.kpatch("apply", target, "--force", "-f", patch, "--no-undo").expect(t, 0)
	if got := s.jsonpath("{.metadata.managedFields[*].manager}", target); !strings.Contains(got, "helm") || !strings.Contains(got, "filler") {
		t.Errorf("the managers are %q", got)
	}
}

func TestRevertThatAdmissionOverridesFailsAndKeepsTheRecord(t *testing.T) {
	t.Parallel()
	for name, holds := range map[string]func(*admissionv1.AdmissionRequest) bool{
		"always":              func(*admissionv1.AdmissionRequest) bool { return true },
		"but not in dry runs": func(r *admissionv1.AdmissionRequest) bool { return !*r.DryRun },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, c := newSandbox(t), changes()["remove"]
			s.create("helm", c.original)
			s.kpatch(c.apply()...).expect(t, 0)
			s.webhook(webhook.Options{Resources: []string{"configmaps"}, Mutating: true, Review: func(r *admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
				if holds(r) && !bytes.Contains(r.Object.Raw, []byte(`"lifted"`)) {
					return webhook.Mutate(`[{"op": "add", "path": "/data/a", "value": "2"}]`)
				}
				return webhook.Allow()
			}})
			if got := s.kpatch(c.revert()...).expect(t, 5).printed(t, "cannot restore data.a"); strings.Contains(got.stdout, "reverted") {
				t.Errorf("it claims to have reverted: %s", got)
			}
			s.expectData(c.target, c.data)
			s.kpatch("status", c.target).expect(t, 0).printed(t, "in place")
			s.kubectl("label", c.target, "policy=lifted")
			s.kpatch(c.revert()...).expect(t, 0)
			s.expectOwners(c.target, "helm Apply v1: .data.a", "helm Apply v1: .data.b")
			s.expectData(c.target, `{"a":"1","b":"1"}`)
		})
	}
}

func TestRevertFailsWhereAdmissionAddsThePatchedFieldAgain(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", deploymentsRunning("web:1", 1))
	s.kpatch("apply", "deploy/web-0", "--name=mine", "--wait=false", "-p", "metadata: {labels: {a: b}}").expect(t, 0)
	s.webhook(webhook.Options{Resources: []string{"deployments"}, Mutating: true, Review: func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
		return webhook.Mutate(`[{"op": "add", "path": "/metadata/labels", "value": {"a": "b"}}]`)
	}})
	s.kpatch("revert", "deploy/web-0", "--name=mine", "--wait=false").expect(t, 5).printed(t, "cannot restore metadata.labels.a")
}

func TestRecordGrowsWithTheChangeAndNotWithTheList(t *testing.T) {
	t.Parallel()
	var versions []string
	for i := range 3 {
		versions = append(versions, fmt.Sprintf("{name: v%d, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, description: %s}}}", i+1, i == 0, strings.Repeat("x", 50<<10)))
	}
	for name, args := range map[string][]string{
		"by key":     {"-p", "spec: {versions: [{$patch: merge, $key: name}, {name: v2, served: false}]}"},
		"JSON patch": {"--type=json", "-p", `[{"op": "replace", "path": "/spec/versions/1/served", "value": false}]`},
		"whole list": {"--type=merge", "-f", "whole.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			list := strings.Join(versions, ", ")
			s.write("whole.yaml", "spec: {versions: ["+strings.Replace(list, "v2, served: true", "v2, served: false", 1)+"]}")
			s.create("helm", fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: larges.%[1]s.test},
 spec: {group: %[1]s.test, scope: Namespaced, names: {kind: Large, plural: larges}, versions: [%s]}}`, s.namespace, list))
			target := "crd/larges." + s.namespace + ".test"
			t.Cleanup(func() { s.kubectl("delete", target, "--wait=false") })
			original, apply := s.snapshot(target), append([]string{"apply", target, "--name=mine", "--force"}, args...)
			s.kpatch(apply...).expect(t, 0)
			if size := len(s.jsonpath("{.metadata.annotations}", target)); size > 1500 {
				t.Errorf("the record has %d bytes", size)
			}
			s.kpatch(apply...).expect(t, 0).printed(t, " unchanged\n")
			s.kpatch("apply", target, "--name=later", "--force", "-p", "spec: {versions: [{$patch: merge, $key: name}, {name: v3, served: false}]}").expect(t, 0)
			s.kpatch("revert", target, "--name=mine").expect(t, 0)
			if got := s.jsonpath("{.spec.versions[*].served}", target); got != "true true false" {
				t.Errorf("the versions are served: %s", got)
			}
			s.kpatch("revert", target, "--name=later").expect(t, 0)
			expectSame(t, original, s.snapshot(target))

			// Somebody else's edit elsewhere in the list stays.
			s.kpatch(apply...).expect(t, 0)
			s.kubectl("patch", target, "--type=json", "-p", `[{"op": "replace", "path": "/spec/versions/2/served", "value": false}]`)
			s.kpatch("revert", target, "--name=mine").expect(t, 0)
			if got := s.jsonpath("{.spec.versions[*].served}", target); got != "true true false" {
				t.Errorf("after an edit, the versions are served: %s", got)
			}
		})
	}
}

func TestRevertThatRestoresOnlyAPartIsNotCalledReverted(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", settingsMap)
	s.kpatch("apply", "cm/settings", "--name=mine", "--force", "--no-undo", "-p", `data: {a: "2"}`).expect(t, 0)
	s.kpatch("apply", "cm/settings", "--name=mine", "--force", "-p", `data: {a: "2", b: "2"}`).expect(t, 0)
	if got := s.kpatch("revert", "cm/settings", "--name=mine").expect(t, 5).printed(t, "cannot restore data.a"); got.stdout != "configmap/settings error\n" {
		t.Errorf("got %s", got)
	}
	s.expectData("cm/settings", `{"a":"2","b":"1"}`)
}
