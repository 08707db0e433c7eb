package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// operatorPlay is a custom kind with no rule, whose operator the test plays.
type operatorPlay struct {
	*sandbox
	group string
}

func newOperatorPlay(s *sandbox, kinds ...string) operatorPlay {
	o := operatorPlay{s, s.namespace + ".test"}
	for _, kind := range kinds {
		plural := strings.ToLower(kind) + "s"
		s.create("operator", fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]s.%[2]s},
 spec: {group: %[2]s, scope: Namespaced, names: {kind: %[3]s, plural: %[1]s}, versions: [{name: v1, served: true, storage: true,
 subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, plural, o.group, kind))
		s.eventually("True", "get", "crd", plural+"."+o.group, "-o", `jsonpath={..conditions[?(@.type=="Established")].status}`)
	}
	return o
}

func (o operatorPlay) name(kind string) string {
	return strings.ToLower(kind) + "s." + o.group + "/main"
}

// makeResource creates the object "main" of a kind, and returns the reference by which it controls others.
func (o operatorPlay) makeResource(kind, owners string) string {
	file := o.write(kind+".yaml", fmt.Sprintf("---\n{apiVersion: %s/v1, kind: %s, metadata: {name: main, ownerReferences: [%s]}}", o.group, kind, owners))
	o.eventually("created", "create", "-f", file)
	uid := o.jsonpath("{.metadata.uid}", o.name(kind))
	return fmt.Sprintf("{apiVersion: %s/v1, kind: %s, name: main, uid: %s, controller: true}", o.group, kind, uid)
}

// report writes a Ready condition for the object's generation.
func (o operatorPlay) report(kind, ready string) {
	generation := o.jsonpath("{.metadata.generation}", o.name(kind))
	o.kubectl("patch", o.name(kind), "--subresource=status", "--type=merge", "-p",
		fmt.Sprintf(`{"status": {"observedGeneration": %s, "conditions": [{"type": "Ready", "status": %q}]}}`, generation, ready))
}

// run makes or changes a workload "web" that the owner controls.
func (o operatorPlay) run(kind, owner, image string) {
	o.create("operator", fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: web, ownerReferences: [%s]}, spec: {selector: {matchLabels: {app: web}},
 template: {metadata: {labels: {app: web}}, spec: {terminationGracePeriodSeconds: 1, containers: [{name: app, image: %q}]}}}}`, kind, owner, image))
}

// patch starts kpatch on a change to the spec, and returns once that is written.
func (o operatorPlay) patch(kind string, version int, flags ...string) *child {
	running := o.start("", "kpatch", append([]string{"apply", o.name(kind), "-p", fmt.Sprintf("spec: {version: %d}", version)}, flags...)...)
	check(o.t, running.await("progressing"))
	return running
}

func TestCustomResourceAnswersForItsDeployment(t *testing.T) {
	t.Parallel()
	answersForItsDeployment(t, newSandbox(t))
}

func TestCustomResourceAnswersForItsDeploymentOnTheNode(t *testing.T) {
	t.Parallel()
	answersForItsDeployment(t, newNodeSandbox(t))
}

func answersForItsDeployment(t *testing.T, s *sandbox) {
	o := newOperatorPlay(s, "Shop")
	owner := o.makeResource("Shop", "")
	o.run("Deployment", owner, "web:1")
	o.report("Shop", "True")
	o.kpatch("wait", o.name("Shop"), "--stable-for=1s").expect(t, 0)

	running := o.patch("Shop", 2, "--grace=2s")
	o.run("Deployment", owner, "web:missing")
	o.report("Shop", "True")
	running.wait().expect(t, 5).matched(t, `but its deployment web: .*pod web-\S+ container app: (ErrImagePull|ImagePullBackOff)`)
	o.kpatch("apply", o.name("Shop"), "-p", "spec: {version: 2}", "--grace=1s").expect(t, 5).matched(t, `pod web-\S+ container app`)

	// With the right to read only the resource itself, its status decides.
	o.kubectl("create", "role", "own", "--verb=get,patch", "--resource=shops."+o.group)
	o.kubectl("create", "rolebinding", "own", "--role=own", "--user=ci")
	o.eventually("yes", "auth", "can-i", "get", "shops."+o.group, "--as=ci")
	o.kpatch("wait", o.name("Shop"), "--as=ci").expect(t, 0).printed(t, "its deployments, statefulsets, daemonsets, replicasets, pods could not be read")

	// With the right to read Deployments too, the rollout is seen, but not its cause.
	o.kubectl("create", "role", "apps", "--verb=list,watch", "--resource=deployments,statefulsets,daemonsets,replicasets")
	o.kubectl("create", "rolebinding", "apps", "--role=apps", "--user=ci")
	o.eventually("yes", "auth", "can-i", "list", "deployments", "--as=ci")
	o.kpatch("wait", o.name("Shop"), "--as=ci", "--timeout=1s").expect(t, 6).printed(t, "but its deployment web").printed(t, "its pods could not be read")
	running = o.start("", "kpatch", "wait", o.name("Shop"), "--as=ci", "--stable-for=1s")
	check(t, running.await("but its deployment web"))
	o.run("Deployment", owner, "web:1")
	running.wait().expect(t, 0).printed(t, "its pods could not be read")
}

func TestCustomResourceFailsEarlyOnThePodsOfItsReplicaSet(t *testing.T) {
	t.Parallel()
	o := newOperatorPlay(newSandbox(t), "Canary")
	owner := o.makeResource("Canary", "")
	o.report("Canary", "True")
	running := o.patch("Canary", 2, "--grace=1s")
	o.report("Canary", "False")
	o.run("ReplicaSet", owner, "web:missing")
	running.wait().expect(t, 5).matched(t, `pod web-\S+ container app: .*not found`)
}

func TestCustomResourceAnswersThroughOtherCustomResources(t *testing.T) {
	t.Parallel()
	o := newOperatorPlay(newSandbox(t), "Fleet", "Pool")
	o.run("StatefulSet", o.makeResource("Pool", o.makeResource("Fleet", "")), "Invalid:1")
	o.report("Fleet", "True")
	o.kpatch("wait", o.name("Fleet")).expect(t, 5).matched(t, "but its statefulset web: .*pod web-0 container app: InvalidImageName")
}

// matched is printed for a regular expression.
func (o outcome) matched(t testing.TB, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(o.stdout + o.stderr) {
		t.Fatalf("want a match for %q, got %s", pattern, o)
	}
}
