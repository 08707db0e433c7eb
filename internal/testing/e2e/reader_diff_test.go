package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"kpatch.io/kpatch/internal/command"
	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/testing/randompatch"
	"kpatch.io/kpatch/internal/testing/simulate"
	"kpatch.io/kpatch/internal/testing/testcluster/webhook"
)

// These tests compare the diff of a user who may only read with the administrator's, which the server works out.

const notChecked = "note: the server has not checked this result"

// allowReading lets the user "reader" read everything in the namespace.
func (s *sandbox) allowReading() {
	s.t.Helper()
	s.create("admin", `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}, rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list]}]}`)
	s.kubectl("create", "rolebinding", "reader", "--role=reader", "--user=reader")
	s.eventually("yes", "auth", "can-i", "get", "secrets", "--as=reader")
}

// unpredictable matches a restart's token, which is random, and the empty time that older servers add to new metadata, which shifts the hunks' line numbers.
var unpredictable = regexp.MustCompile(`(?m)(restart.kpatch.io/\S+): \S+|^\+ +creationTimestamp: null\n|^(@@) .*`)

// expectSameDiff requires the exit code, and the same output from both users but for the reader's one note.
func (s *sandbox) expectSameDiff(code int, args ...string) {
	s.t.Helper()
	args = append([]string{"diff"}, args...)
	admin, reader := s.kpatch(args...).expect(s.t, code), s.kpatch(append(args, "--as=reader")...)
	if notes := strings.Count(reader.stderr, notChecked); notes > 1 || code == 1 && notes == 0 || strings.Contains(admin.stderr, notChecked) {
		s.t.Errorf("only the reader should hear, once, that the server has not checked: %s", reader)
	}
	reader.stderr = regexp.MustCompile(notChecked+".*\n").ReplaceAllString(reader.stderr, "")
	expectSame(s.t, unpredictable.ReplaceAllString(admin.String(), "$1$2"), unpredictable.ReplaceAllString(reader.String(), "$1$2"))
}

func testExamplesDiffAlikeForAReader(t *testing.T, s *sandbox) {
	s.create("admin", `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader}, rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list]}]}`)
	s.kubectl("create", "clusterrolebinding", "reader", "--clusterrole=reader", "--user=reader")
	s.eventually("yes", "auth", "can-i", "get", "secrets", "--as=reader")
	set := []string{"--patch-set=all", "--prune", "-f"}
	s.expectSameDiff(1, append(set, "examples")...)
	s.expectSameDiff(3, "-f", "examples", "--force=false")
	s.kpatch(append([]string{"apply", "--wait=false"}, append(set, "examples")...)...).expect(t, 0)
	s.expectSameDiff(0, append(set, "examples")...)
	s.expectSameDiff(1, append(set, "examples/web-image.yaml", "--take-over")...)
	s.kpatch("revert", "--patch-set=all", "--wait=false").expect(t, 0)
}

// The flags -patches and -first-patch choose the seeds, each of which has three patches.
func TestRandomPatchesDiffAlikeForAReader(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("test", randompatch.GizmoDefinition)
	s.eventually(`"Gizmo"`, "get", "--raw", "/openapi/v3/apis/language.test/v1")
	s.allowReading()
	config := rest.CopyConfig(shared.Config)
	config.Impersonate.UserName = "reader"
	admin, err := cluster.New(shared.Config)
	check(t, err)
	reader, err := cluster.New(config)
	check(t, err)
	tally := map[string]int{}
	for seed := *firstPatch; seed < *firstPatch+*comparisonCount/3; seed++ {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			c := newComparison(s.in(t), admin, seed)
			maker := randompatch.Maker{Rand: rand.New(rand.NewPCG(uint64(seed), 1))}
			// A patch of one of kubectl's types comes first, and is then edited twice in kpatch's own language.
			for range 3 {
				t.Logf("--type %q -p %s", c.patchType, c.patch)
				tally[c.diffAlike(reader, false)]++
				tally[c.diffAlike(reader, true)]++
				if c.applyNamed() {
					tally[c.diffAlike(reader, true)]++
				}
				c.patchType, c.patch = manifest.NativePatch, fields.JSON(maker.Directives(simulate.Parse(c.kind.Original), simulate.Parse(c.kind.Other)))
			}
		})
	}
	t.Log(tally)
	if tally["exit 1"] < *comparisonCount/3 || tally["exit 3"] < *comparisonCount/9 {
		t.Error("so few patches changed anything, or met a conflict, that the comparison proves little")
	}
}

func (c comparison) namedOptions(force bool) command.ApplyOptions {
	in := c.input(c.kind.Resource.GroupResource().String() + "/" + c.name)
	in.Flags.Name, in.Flags.Force = "edited", &force
	return command.ApplyOptions{Input: in}
}

func (c comparison) applyNamed() (succeeded bool) {
	return command.Apply(c.t.Context(), c.env(), c.namedOptions(true)).Class() == problem.None
}

// serverValidation matches what only the server's validation says.
var serverValidation = regexp.MustCompile(`: (Invalid value|Required value|Duplicate value|Forbidden|Not found|Unsupported value)`)

// diffAlike returns the exit code that both users get, or says that the server refuses the patch.
func (c comparison) diffAlike(reader *cluster.Client, force bool) string {
	c.t.Helper()
	describe := func(client *cluster.Client) (string, fleet.Outcome) {
		c.client = client
		outcome := command.Diff(c.t.Context(), c.env(), command.DiffOptions{Apply: c.namedOptions(force)})
		r := &fleet.Result{}
		if len(outcome.Results) > 0 {
			r = outcome.Results[0]
		}
		text, err := yaml.Marshal([]any{outcome.Class(), r.Action, fmt.Sprint(errors.Join(outcome.Err, r.Err)), r.Notes, r.Changes, r.Conflicts, r.After})
		check(c.t, err)
		return string(text), outcome
	}
	want, checked := describe(c.client)
	if checked.Class() == problem.Invalid && len(checked.Results) > 0 && serverValidation.MatchString(fmt.Sprint(checked.Results[0].Err)) {
		return "the server's validation refuses it"
	}
	got, predicted := describe(reader)
	expectSame(c.t, want, got)
	if checked.Unchecked || predicted.Differs && !predicted.Unchecked {
		c.t.Error("only the reader's result should be marked as unchecked")
	}
	return fmt.Sprint("exit ", int(checked.Class()))
}

// Each patch adds something that the server completes, or takes away something that it puts back.
func TestReaderKnowsTheDefaults(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.allowReading()
	const pod = `{metadata: {labels: {app: x}}, spec: {nodeSelector: {such: node}, containers: [{name: app, image: "app:1"}]}}`
	cases := []struct{ kind, original, patch string }{
		{"apps/v1 Deployment", `spec: {paused: true, selector: {matchLabels: {app: x}}, strategy: {type: Recreate}, template: ` + pod + `}`,
			`spec: {strategy: null, replicas: null, progressDeadlineSeconds: null, template: {spec: {dnsPolicy: null, hostPID: false, containers: [{name: side, image: "r:5000/side",
  readinessProbe: {grpc: {port: 1}}, lifecycle: {preStop: {httpGet: {port: 1}}}, env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]}],
  volumes: [{name: a}, {name: b, hostPath: {path: /b}}, {name: c, projected: {sources: [{serviceAccountToken: {path: c}}]}}, {name: d, downwardAPI: {}},
   {name: e, ephemeral: {volumeClaimTemplate: {metadata: {labels: {a: b}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}}}]}}}`},
		{"apps/v1 DaemonSet", `spec: {selector: {matchLabels: {app: x}}, updateStrategy: {type: OnDelete}, template: ` + pod + `}`, `spec: {updateStrategy: null, revisionHistoryLimit: null}`},
		{"apps/v1 StatefulSet", `spec: {replicas: 0, serviceName: x, selector: {matchLabels: {app: x}}, updateStrategy: {type: OnDelete}, template: ` + pod + `}`,
			`spec: {updateStrategy: null, persistentVolumeClaimRetentionPolicy: null, podManagementPolicy: null}`},
		{"batch/v1 CronJob", `spec: {schedule: "0 0 1 1 *", concurrencyPolicy: Forbid, jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}`,
			`spec: {concurrencyPolicy: null, suspend: null, successfulJobsHistoryLimit: null, failedJobsHistoryLimit: null}`},
		{"autoscaling/v2 HorizontalPodAutoscaler", `spec: {minReplicas: 2, maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: none}}`,
			`spec: {minReplicas: null, metrics: null, behavior: {scaleDown: {stabilizationWindowSeconds: 60}}}`},
		{"v1 Service", `spec: {type: LoadBalancer, externalTrafficPolicy: Local, ports: [{port: 80}]}`, `spec: {type: ClusterIP, sessionAffinity: ClientIP}`},
		{"v1 Service", `spec: {type: NodePort, ports: [{port: 80}]}`, `spec: {type: LoadBalancer, clusterIP: null, ports: [{$patch: replace}, {port: 81}]}`},
		{"v1 Service", `spec: {ports: [{port: 80}]}`, `spec: {type: ExternalName, externalName: example.com}`},
		{"v1 LimitRange", `spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 9Gi}}]}`, `spec: {limits: [{$patch: merge}, {type: Container, max: {example.com/a: 1}, min: {example.com/b: 0}}]}`},
		{"v1 Secret", `stringData: {a: b}`, `stringData: {a: c, d: e}`},
		{"networking.k8s.io/v1 NetworkPolicy", `spec: {podSelector: {}}`, `spec: {policyTypes: null, egress: [{ports: [{port: 53}]}]}`},
		{"rbac.authorization.k8s.io/v1 RoleBinding", `roleRef: {kind: Role, name: none}`, `subjects: [{kind: User, name: a}, {kind: ServiceAccount, name: b}]`},
	}
	var objects, patches []string
	for i, c := range cases {
		apiVersion, kind, _ := strings.Cut(c.kind, " ")
		header := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: o-%d}\n", apiVersion, kind, i)
		objects, patches = append(objects, header+c.original), append(patches, header+c.patch)
	}
	s.create("helm", strings.Join(objects, "\n---\n"))
	args := []string{"--force", "--show-secrets", "-f", s.write("patches.yaml", strings.Join(patches, "\n---\n"))}
	s.expectSameDiff(1, args...)
	s.kpatch(append([]string{"apply", "--wait=false"}, args...)...).expect(t, 0)
	s.expectSameDiff(0, args...)

	s.expectSameDiff(1, "deploy/o-0", "--force", "--subresource=scale", "-p", "spec: {replicas: 0}")
	s.expectSameDiff(1, "svc/o-6", "--subresource=status", "-p", "status: {loadBalancer: {ingress: [{hostname: example.com}]}}")
	s.expectSameDiff(2, "deploy/o-0", "-p", "spec: {template: {spec: {containers: [{name: app, resources: {limits: {cpu: lots}}}]}}}")
}

func TestReaderSeesPinsAndRestarts(t *testing.T) {
	s := newPinBox(t)
	s.allowReading()
	s.owns("one", "a", "b")
	s.create("helm", `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 0, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "web:1", envFrom: [{configMapRef: {name: b}}]}]}}}}`)
	write := func(value string) {
		s.write("patches/a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {kpatch.io/pin: true, kpatch.io/reason: why}}, data: {a: "+value+"}}")
		s.write("patches/b.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: b, annotations: {kpatch.io/restart: true}}, data: {b: "+value+"}}")
	}
	set := []string{"-f", "patches", "--patch-set=platform", "--prune"}
	write("two")
	s.expectSameDiff(1, set...)
	s.run(0, append([]string{"apply"}, set...)...)
	t.Cleanup(func() { s.run(0, "revert", "--patch-set=platform") })
	s.expectSameDiff(0, set...)
	write("three")
	s.expectSameDiff(1, set...)
	check(t, os.Remove(filepath.Join(s.dir, "patches/a.yaml")))
	s.expectSameDiff(1, set...)
}

func TestOnlyAMissingPermissionIsEvaluatedLocally(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.allowReading()
	s.create("helm", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")
	patch := []string{"cm/a", "-p", "data: {a: b}"}
	s.kpatch(append([]string{"diff", "--as=reader", "-o", "json"}, patch...)...).expect(t, 1).printed(t, `"unchecked": true`)
	s.kpatch(append([]string{"apply", "--as=reader"}, patch...)...).expect(t, 7)
	s.kpatch(append([]string{"apply", "--as=reader", "--dry-run=server"}, patch...)...).expect(t, 7)
	s.kpatch(append([]string{"diff", "--as=stranger"}, patch...)...).expect(t, 7)

	s.create("admin", "{apiVersion: v1, kind: ResourceQuota, metadata: {name: none}, spec: {hard: {services.nodeports: 0}}}\n---\n"+
		"{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 80}]}}")
	s.eventually("nodeports", "get", "quota/none", "-o", "jsonpath={.status.used}")
	s.kpatch("diff", "svc/a", "--force", "-p", "spec: {type: NodePort}").expect(t, 2).printed(t, "exceeded quota")

	// This webhook refuses in the authorizer's words, and with its code.
	s.webhook(webhook.Options{Resources: []string{"configmaps"}, Review: func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
		return admissionv1.AdmissionResponse{Result: &metav1.Status{
			Code: 403, Reason: metav1.StatusReasonForbidden, Message: `configmaps "a" is forbidden: User "admin" cannot patch resource "configmaps"`,
		}}
	}})
	s.kpatch(append([]string{"diff"}, patch...)...).expect(t, 2).printed(t, "denied the request")
}

func TestCommentMasksAPrunedCredential(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	const header = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
	s.create("helm", header)
	s.write("patches/stays.yaml", header+"data: {a: b}")
	gone := s.write("patches/goes.yaml", header+`data: {dsn: {$value: "${db.password}"}}`)
	s.kpatch("apply", "-f", "patches", "--patch-set=platform", "--set=db.password=hunter2").expect(t, 0)
	check(t, os.Remove(filepath.Join(s.dir, gone)))
	s.kpatch("diff", "-f", "patches", "--patch-set=platform", "--prune", "-o", "markdown").expect(t, 1).printed(t, "\n-  dsn: '***'\n")
}

func TestReaderWhoMayNotReadSecrets(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.kubectl("create", "role", "reader", "--verb=get,list", "--resource=configmaps")
	s.kubectl("create", "rolebinding", "reader", "--role=reader", "--user=reader")
	s.create("helm", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {password: vendors-own}}\n---\n{apiVersion: v1, kind: Secret, metadata: {name: a}}")
	s.eventually("yes", "auth", "can-i", "get", "configmaps", "--as=reader")
	write := func(data string) {
		s.write("patches/map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {"+data+"}}")
	}
	run := func(code int, args ...string) outcome {
		t.Helper()
		got := s.kpatch(append(args, "-f", "patches", "--patch-set=platform", "--prune", "--force")...).expect(t, code)
		if strings.Contains(got.String(), "hunter") || strings.Contains(got.String(), "vendors-own") {
			t.Errorf("a credential is shown: %s", got)
		}
		return got
	}

	// The earlier value of a credential is kept in a Secret.
	write("password: hunter2")
	run(1, "diff", "--as=reader").printed(t, "+  password: '*** (2)'")
	run(0, "apply")
	run(0, "diff", "--as=reader")
	write("password: hunter2, b: c")
	run(1, "diff", "--as=reader").printed(t, "+  b: c").printed(t, "it is in a Secret that you may not read")

	run(0, "apply")
	write("password: hunter2")
	run(1, "diff", "--as=reader").printed(t, "their earlier values cannot be read: data.b").printed(t, "note: configmap/a: not compared")

	s.write("patches/secret.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {key: hunter3}}")
	run(0, "apply")
	if got := run(1, "diff", "--as=reader", "-o", "markdown").printed(t, "note: secret/a: not compared"); !strings.Contains(got.stdout, ": 1 unchanged, 1 skipped\n") {
		t.Errorf("the Secret should be skipped once: %s", got)
	}
	check(t, os.Remove(filepath.Join(s.dir, "patches/map.yaml")))
	run(1, "diff", "--as=reader").printed(t, "note: configmap/a: not compared")
}
