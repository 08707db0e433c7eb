package e2e

import (
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"

	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
	"kpatch.io/kpatch/internal/testing/testcluster/webhook"
)

// define makes a kind with no schema, or changes its versions. more is added to the definition's spec.
func (s *sandbox) define(group, kind, scope, more string, versions ...string) {
	s.t.Helper()
	plural, listed := strings.ToLower(kind)+"s", make([]string, len(versions))
	for i, version := range versions {
		listed[i] = fmt.Sprintf("{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}", version, i == 0)
	}
	s.create("operator", fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s.%s},
 spec: {group: %[2]s, scope: %s, names: {kind: %s, plural: %[1]s}, versions: [%[5]s]%s}}`, plural, group, scope, kind, strings.Join(listed, ", "), more))
	for _, version := range versions {
		s.eventually(`"`+plural+`"`, "get", "--raw", "/apis/"+group+"/"+version)
		s.eventually(kind, "get", "--raw", "/openapi/v3/apis/"+group+"/"+version)
	}
}

// besideChange patches a kind whose controller hands its annotations on to pods.
func (s *sandbox) besideChange() change {
	s.define("opentelemetry.io", "TargetAllocator", "Namespaced", "", "v1alpha1")
	return change{
		original: `{apiVersion: opentelemetry.io/v1alpha1, kind: TargetAllocator, metadata: {name: main, annotations: {team: shop}}, data: {a: "1", b: "1"}}`,
		target:   "targetallocators.opentelemetry.io/main", patch: `data: {a: "2", b: null}`, data: `{"a":"2"}`,
		// A kind with no status would be given five seconds for a Warning event each time.
		flags: []string{"--wait=false"},
	}
}

func TestRecordBesideItsObjectChangesNoAnnotation(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	c := s.besideChange()
	s.create("helm", c.original)
	original := s.snapshot(c.target)
	s.webhook(webhook.Options{Resources: []string{"targetallocators"}, Review: func(r *admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
		if !strings.Contains(string(r.Object.Raw), `"annotations":{"team":"shop"}`) {
			return webhook.Deny("the annotations have changed")
		}
		return webhook.Allow()
	}})
	s.kpatch(c.apply("--patch-set=platform", "--reason=the winter sale")...).expect(t, 0).printed(t, " patched\n")
	s.expectData(c.target, c.data)
	// A patch that only removes owns no field, and is found all the same.
	s.kpatch("apply", c.target, "--name=second", "--force", "--wait=false", "-p", "data: {a: null}").expect(t, 0)
	s.kpatch("status", "targetallocators.opentelemetry.io", "--name=second", "--fields").expect(t, 0).printed(t, `earlier: "2"`)
	s.kpatch("revert", "targetallocators.opentelemetry.io", "--name=second", "--wait=false").expect(t, 0).printed(t, " reverted\n")
	counted, p := s.proxied(nil)
	counted.kpatch(c.apply()...).expect(t, 0).printed(t, " unchanged\n")
	if countRequests(p, proxy.Request.IsWrite) > 0 {
		t.Errorf("a rerun wrote: %s", p.Requests())
	}
	s.kpatch("apply", c.target, "--name=mine", "--force", "-p", `data: {a: "3"}`, "--fail-on=jsonpath={.data.a}=3", "--rollback-on-failure").expect(t, 5)
	s.expectData(c.target, c.data)
	s.kpatch("revert", "--patch-set=platform").expect(t, 0)
	expectSame(t, original, s.snapshot(c.target))
	s.expectNoCompanions()
}

func TestRecordBesideItsObjectShowsAReplaceAsDrift(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	c := s.besideChange()
	s.create("helm", c.original)
	s.kpatch(c.apply()...).expect(t, 0)
	s.kubectl("replace", "-f", s.write("new.yaml", "---\n"+strings.Replace(c.original, `a: "1"`, `a: "3"`, 1)))
	s.kpatch("status", c.target).expect(t, 1).printed(t, "drifted")
	s.kpatch(c.revert()...).expect(t, 0)
	s.expectData(c.target, `{"a":"3","b":"1"}`)
	s.expectNoCompanions()
}

func TestRecordBesideItsObjectOutlivesAKillAfterEachRequest(t *testing.T) {
	t.Parallel()
	for name := range jobsFor(change{}) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			s.killAfterEachRequest(jobsFor(s.besideChange())[name])
			s.expectNoCompanions()
		})
	}
}

// This test is not parallel, for the same reason as TestTwentyProcessesOnOneObject.
func TestTwentyProcessesOnAnObjectWithRecordsBesideIt(t *testing.T) {
	s := newSandbox(t)
	c := s.besideChange()
	s.create("helm", c.original)
	original := s.snapshot(c.target)
	all := func(command, action string) {
		var running []*child
		for i := range 20 {
			running = append(running, s.start("", "kpatch", command, c.target, "--wait=false", "-p", fmt.Sprintf("marks: [{$patch: merge}, mark-%d]", i)))
		}
		for _, one := range running {
			one.wait().expect(t, 0).printed(t, action)
		}
	}
	all("apply", " patched\n")
	if got := s.jsonpath("{.marks}", c.target); strings.Count(got, "mark-") != 20 {
		t.Fatalf("not all have landed: %s", got)
	}
	s.kpatch("status", c.target).expect(t, 0)
	all("revert", " reverted\n")
	expectSame(t, original, s.snapshot(c.target))
	s.expectNoCompanions()
}

func TestRecordGoesBesideAnObjectWhoseAnnotationsAdmissionReplaces(t *testing.T) {
	t.Parallel()
	for way, c := range changes() {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			s.create("helm", strings.Replace(c.original, "name: settings", "name: settings, annotations: {seen: always}", 1))
			original := s.snapshot(c.target)
			s.kpatch("apply", c.target, "--name=earlier", "-p", "metadata: {labels: {a: b}}").expect(t, 0)
			s.webhook(webhook.Options{Resources: []string{"configmaps", "secrets"}, Mutating: true, Review: func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
				return webhook.Mutate(`[{"op": "add", "path": "/metadata/annotations", "value": {"seen": "always"}}]`)
			}})
			s.kpatch(c.apply()...).expect(t, 0).printed(t, " patched\n")
			s.kpatch(c.apply()...).expect(t, 0).printed(t, " unchanged\n")
			s.kpatch("revert", c.target, "--all-patches").expect(t, 0)
			expectSame(t, original, s.snapshot(c.target))
			s.expectNoCompanions()
		})
	}
}

func TestObjectWithNoNamespaceHasNoCompanion(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	group := s.namespace + ".test"
	s.define(group, "Store", "Cluster", "", "v1")
	s.create("helm", "{apiVersion: "+group+"/v1, kind: Store, metadata: {name: main}, spec: {password: swordfish}}")
	patch := "{apiVersion: " + group + "/v1, kind: Store, metadata: {name: main, annotations: {kpatch.io/force: true%s}}, spec: {password: null}}"
	s.kpatch("apply", "-f", s.write("a.yaml", fmt.Sprintf(patch, ""))).expect(t, 2).printed(t, "kpatch.io/undo: false")
	s.kpatch("apply", "-f", s.write("a.yaml", fmt.Sprintf(patch, ", kpatch.io/undo: false"))).expect(t, 0)
	if stored := s.snapshot("stores." + group + "/main"); strings.Contains(stored, "swordfish") {
		t.Errorf("the password stays:\n%s", stored)
	}
}
