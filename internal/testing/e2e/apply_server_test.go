package e2e

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
	"kpatch.io/kpatch/internal/testing/testcluster/webhook"
)

func TestDenialKeepsItsOwnWords(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
 spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 3}}`)
	s.webhook(webhook.Options{Resources: []string{"horizontalpodautoscalers"}, Review: func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
		return webhook.Deny("a constraint wants an int32 here")
	}})
	patch := `spec: {metrics: [{type: External, external: {metric: {name: load}, target: {type: Value, value: 1.5}}}]}`
	s.kpatch("apply", "hpa/web", "-p", patch).expect(t, 2).printed(t, "a constraint wants an int32 here")
}

func TestFieldThatAWebhookAlwaysRemovesIsALoss(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", settingsMap)
	s.webhook(webhook.Options{Resources: []string{"configmaps"}, Mutating: true, Review: func(r *admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
		if !bytes.Contains(r.Object.Raw, []byte(`"b":"1"`)) {
			return webhook.Allow()
		}
		return webhook.Mutate(`[{"op": "remove", "path": "/data/b"}]`)
	}})
	s.kpatch("apply", "cm/settings", "-p", "data: {c: x}").expect(t, 2).printed(t, "the server would remove data.b")
}

func TestLargeRecordGetsAWarning(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.kubectl("create", "configmap", "large", "--from-file", s.write("a", strings.Repeat("x", 125<<10)))
	s.kpatch("apply", "cm/large", "-p", "data: {a: small}", "--force").expect(t, 0).printed(t, "the undo record takes 125 KiB")
}

func TestTenUpdatersStayApart(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", settingsMap)
	for i := range 10 {
		patch := fmt.Appendf(nil, `{"data": {"key-%d": "x"}}`, i)
		_, err := shared.Client.CoreV1().ConfigMaps(s.namespace).Patch(t.Context(), "settings", types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fmt.Sprint("writer-", i)})
		check(t, err)
	}
	c := changes()["remove"]
	original := s.snapshot(c.target)
	s.kpatch(c.apply()...).expect(t, 0)
	if managers := s.jsonpath("{..manager}", c.target); strings.Count(managers, "writer-") != 10 {
		t.Errorf("the managers are %s", managers)
	}
	s.kpatch(c.revert()...).expect(t, 0)
	expectSame(t, original, s.snapshot(c.target))
}

func TestResourceVersionIsAPrecondition(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", settingsMap)
	patchAt := func(extra, value string) []string {
		version := s.jsonpath("{.metadata.resourceVersion}", "cm/settings")
		return []string{"apply", "cm/settings", "--name=mine", "-p", fmt.Sprintf("{metadata: {resourceVersion: %q%s}, data: {c: %s}}", version, extra, value)}
	}
	first, stale, exported := patchAt("", "first"), patchAt("", "stale"), patchAt(", uid: any", "exported")
	s.kpatch(first...).expect(t, 0).printed(t, " patched\n")
	s.kpatch(first...).expect(t, 0).printed(t, " unchanged\n")
	s.kpatch(append(stale, "--force")...).expect(t, 3).printed(t, "the patch is for resourceVersion")
	s.kpatch(exported...).expect(t, 0).printed(t, "has changed since the patch was exported")

	// Even a change that leaves content and owners as they were makes it stale.
	racing, _ := s.proxied(proxy.Once(proxy.Request.IsWrite, proxy.Before(func() {
		s.kubectl("label", "cm/settings", "a=b")
		s.kubectl("label", "cm/settings", "a-")
	})))
	racing.kpatch(patchAt("", "late")...).expect(t, 3)
	s.expectData("cm/settings", `{"a":"1","b":"1","c":"exported"}`)
}
