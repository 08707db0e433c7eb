package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/testing/simulate"
	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

func TestAnnotationsThatAControllerCopiesOverwriteNoRecord(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", strings.Replace(settingsMap, "settings", "parent", 1)+"\n---\n"+strings.Replace(settingsMap, "settings", "child", 1))
	copyDown := func() {
		annotations := s.jsonpath("{.metadata.annotations}", "cm/parent")
		if annotations != "" {
			s.kubectl("patch", "cm/child", "--field-manager=operator", "-p", `{"metadata": {"annotations": `+annotations+`}}`)
		}
	}
	copying, _ := s.proxied(func(r proxy.Request) proxy.Fault {
		if r.IsWrite() {
			return proxy.After(copyDown)
		}
		return proxy.Pass()
	})
	file := s.write("both.yaml", `---
{apiVersion: v1, kind: ConfigMap, metadata: {name: child}, data: {a: child, b: null}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: parent}, data: {b: parent, a: null}}`)
	copying.kpatch("apply", "-f", file, "--force").expect(t, 0)
	if got := copying.kpatch("status", "cm/child").expect(t, 0); strings.Count(got.stdout, "both.yaml") != 1 {
		t.Errorf("want the child's own patch alone, got %s", got)
	}
	copying.kpatch("revert", "-f", file).expect(t, 0)
	for _, target := range []string{"cm/parent", "cm/child"} {
		s.expectData(target, `{"a":"1","b":"1"}`)
		s.expectOwners(target, "helm Apply v1: .data.a", "helm Apply v1: .data.b")
	}
	s.kpatch("status", "-f", file).expect(t, 1).printed(t, "not applied")
}

func TestCopiesOnAReplicaSetDoNotPileUp(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", deploymentsRunning("web:1", 1))
	for i := range 5 {
		name := fmt.Sprint("--name=scale-", i)
		s.kpatch("apply", "deploy/web-0", name, "--force", "-p", "spec: {replicas: 2}").expect(t, 0)
		s.kpatch("revert", "deploy/web-0", name).expect(t, 0)
	}
	// There is room for one record and one note.
	if copies := s.jsonpath("{.items[*].metadata.annotations}", "rs"); strings.Count(copies, `"undo.kpatch.io/`) > 2 || !strings.Contains(copies, "scale-4") {
		t.Errorf("the ReplicaSet has %s", copies)
	}
}

func TestCopyThatRolloutUndoBringsBackIsNoEvidence(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	owner := func(image string, replicas int) {
		s.create("helm", fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: %d, selector: {matchLabels: {app: web}},
 template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: %q}]}}}}`, replicas, image))
		s.kpatch("wait", "deploy/web").expect(t, 0)
	}
	scale := func(replicas int) {
		s.kpatch("apply", "deploy/web", "--name=scale", "--force", "-p", fmt.Sprintf("spec: {replicas: %d}", replicas)).expect(t, 0)
		s.kpatch("revert", "deploy/web", "--name=scale").expect(t, 0).printed(t, " reverted\n")
	}
	owner("web:1", 1)
	scale(2)
	owner("web:2", 2)
	s.kubectl("rollout", "undo", "deploy/web")
	s.kpatch("revert", "deploy/web", "--name=scale", "--dry-run").expect(t, 0)
	scale(3)
	if got := s.jsonpath("{.spec.replicas}", "deploy/web"); got != "2" {
		t.Errorf("it has %s replicas", got)
	}
}

func TestObjectThatIsAppliedBackAsItWasReadStillReverts(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string]struct{ owner, echo string }{
		"client-side":                      {"", ""},
		"client-side, over a Helm release": {"--server-side --field-manager=helm", ""},
		"server-side":                      {"--server-side --field-manager=helm", "--server-side --field-manager=backup"},
		"server-side, by its owner":        {"--server-side", "--server-side"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, c := newSandbox(t), changes()["remove"]
			c.patch = `data: {a: "2", b: null, c: "2"}`
			s.shell("kubectl apply "+flags.owner+" -f "+s.write("original.yaml", "---\n"+c.original)).expect(t, 0)
			s.kpatch(c.apply()...).expect(t, 0)
			s.shell("kubectl get "+c.target+" -o yaml | kubectl apply "+flags.echo+" -f -").expect(t, 0)
			s.kpatch(c.revert()...).expect(t, 0).printed(t, " reverted\n")
			s.expectData(c.target, `{"a":"1","b":"1"}`)
		})
	}
}

// restoreSecrets makes every Secret anew, as Velero does: with a new uid and no owner references.
func (s *sandbox) restoreSecrets(keepsManagedFields bool) {
	s.t.Helper()
	list := simulate.Parse(s.kubectl("get", "secrets", "-o", "yaml", "--show-managed-fields"))
	s.kubectl("delete", "secrets", "--all")
	for _, item := range list["items"].([]any) {
		secret := &unstructured.Unstructured{Object: item.(map[string]any)}
		owners := secret.GetManagedFields()
		secret.SetUID("")
		secret.SetResourceVersion("")
		secret.SetOwnerReferences(nil)
		secret.SetManagedFields([]metav1.ManagedFieldsEntry(nil))
		s.start(fields.JSON(secret.Object), "kubectl", "create", "-f", "-").wait().expect(s.t, 0)
		if keepsManagedFields {
			s.kubectl("patch", "secret", secret.GetName(), "--type=merge", "-p", `{"metadata": {"managedFields": `+fields.JSON(owners)+`}}`)
		}
	}
}

func TestSecretThatIsRestoredWithANewUIDReverts(t *testing.T) {
	t.Parallel()
	for _, keepsManagedFields := range []bool{true, false} {
		t.Run(fmt.Sprint("managedFields=", keepsManagedFields), func(t *testing.T) {
			t.Parallel()
			s, c := newSandbox(t), changes()["secret"]
			s.create("helm", c.original)
			s.kpatch(c.apply()...).expect(t, 0)
			s.restoreSecrets(keepsManagedFields)
			s.kpatch(c.revert()...).expect(t, 0).printed(t, " reverted\n")
			s.expectData(c.target, `{"a":"AAA1","b":"AAA1"}`)
			s.expectNoCompanions()
		})
	}
	t.Run("first release", func(t *testing.T) {
		t.Parallel()
		s := newSandbox(t)
		s.restore(filepath.Join(shared.root, "testdata", "golden", "first-release", "secret", "stored.yaml"))
		s.restoreSecrets(true)
		s.kpatch("revert", "secret/login", "--name=rotate").expect(t, 0)
		s.expectData("secret/login", `{"legacy":"b2xk","password":"Zmlyc3Q=","user":"YWRtaW4="}`)
		s.expectNoCompanions()
	})
}

func TestRecordCannotClaimTheCompanionOfAnotherSecret(t *testing.T) {
	t.Parallel()
	s, c := newSandbox(t), changes()["secret"]
	s.create("helm", c.original)
	s.kpatch(c.apply()...).expect(t, 0)
	s.restoreSecrets(true)
	s.shell(`
kubectl create secret generic mine --from-literal=a=x
kubectl patch secret mine -p "{\"metadata\": {\"annotations\": $(kubectl get secret settings -o jsonpath={.metadata.annotations})}}"
kubectl patch secret mine --type=merge -p "{\"metadata\": {\"managedFields\": $(kubectl get secret settings -o jsonpath={.metadata.managedFields})}}"`).expect(t, 0)
	s.kpatch("revert", "secret/mine", "--name=mine").expect(t, 5).printed(t, "cannot restore")
	s.expectData("secret/mine", `{"a":"eA=="}`)
	s.kpatch(c.revert()...).expect(t, 0)
	s.expectData(c.target, `{"a":"AAA1","b":"AAA1"}`)
}
