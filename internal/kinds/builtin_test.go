package kinds

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/object"
)

// ruleCase is an object's fields, the outcome as checkOutcome takes it, a part of the notes, and what else the subject holds.
type ruleCase struct {
	object, want, note string
	with               []subjectOption
}

type subjectOption func(t *testing.T, s *Subject)

func on(object, want string, with ...subjectOption) ruleCase {
	return ruleCase{object: object, want: want, with: with}
}

func (c ruleCase) noting(note string) ruleCase {
	c.note = note
	return c
}

// subjectOf builds an object of a kind such as "apps/v1 Deployment", at generation 2.
func subjectOf(t *testing.T, kind, text string, with ...subjectOption) Subject {
	t.Helper()
	apiVersion, name, _ := strings.Cut(kind, " ")
	obj := customObject(t, "apiVersion: "+apiVersion+", kind: "+name+", "+text)
	s := Subject{Object: obj, First: obj, HasStatus: true}
	for _, option := range with {
		option(t, &s)
	}
	return s
}

func checkKind(t *testing.T, kind string, cases map[string]ruleCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			v := Judge(subjectOf(t, kind, c.object, c.with...), nil)
			checkOutcome(t, v, c.want)
			if notes := strings.Join(v.Notes, "\n"); !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
				t.Errorf("the notes are %q, want %q", notes, c.note)
			}
		})
	}
}

func whenApplying(_ *testing.T, s *Subject) { s.Applying = true }
func whenLocal(_ *testing.T, s *Subject)    { s.Local = true }

func elapsed(d time.Duration) subjectOption {
	return func(_ *testing.T, s *Subject) { s.Elapsed = d }
}

func sibling(t *testing.T, s *Subject, text string) *unstructured.Unstructured {
	return subjectOf(t, s.Object.GetAPIVersion()+" "+s.Object.GetKind(), text).Object
}

// patchedFrom makes the subject the response to a write that changed the given object.
func patchedFrom(text string) subjectOption {
	return func(t *testing.T, s *Subject) {
		s.Before, s.Written, s.Applying = sibling(t, s, text), s.Object, true
	}
}

// begunAs sets the snapshot that the wait began with.
func begunAs(text string) subjectOption {
	return func(t *testing.T, s *Subject) {
		if s.First = sibling(t, s, text); s.Written != nil {
			s.Written = s.First
		}
	}
}

func listingOf(t *testing.T, kind string, texts ...string) Listing {
	listing := Listing{Known: true}
	for _, text := range texts {
		listing.Items = append(listing.Items, subjectOf(t, kind, text).Object)
	}
	return listing
}

func amongPods(texts ...string) subjectOption {
	return func(t *testing.T, s *Subject) { s.Related.Pods = listingOf(t, "v1 Pod", texts...) }
}

// findingNamed gives the same answer for each single object that the rule asks for.
func findingNamed(texts ...string) subjectOption {
	return func(t *testing.T, s *Subject) { answerNamed(s, listingOf(t, "v1 Any", texts...)) }
}

func answerNamed(s *Subject, answer Listing) {
	s.Related.Named = map[object.Ref]Listing{}
	for _, ref := range NeedsOf(*s).Named {
		s.Related.Named[ref] = answer
	}
}

func withNoAccess(_ *testing.T, s *Subject) {
	s.Related.Pods.Unreadable = true
	answerNamed(s, Listing{Unreadable: true})
}

func TestKindsWithNoRule(t *testing.T) {
	for _, kind := range []string{"v1 ConfigMap", "storage.k8s.io/v1 StorageClass", "rbac.authorization.k8s.io/v1 Role"} {
		checkKind(t, kind, map[string]ruleCase{
			kind:               on("", "ready: nothing to wait for"),
			kind + " deleting": on("metadata: {deletionTimestamp: '2026-01-01T00:00:00Z', finalizers: [a/b]}", "failed: is being deleted; finalizers: a/b"),
		})
	}
	checkKind(t, "widgets.k8s.io/v1 Widget", map[string]ruleCase{
		"a custom resource under k8s.io": on("status: {conditions: [Ready=False]}", "progressing"),
	})
}

func TestNetworkRules(t *testing.T) {
	const (
		balancer  = "spec: {type: LoadBalancer, selector: {app: a}}"
		addressed = ", status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}"
		green     = "spec: {selector: {app: green}}"
	)
	fromBlue := patchedFrom("spec: {selector: {app: blue}}")
	checkKind(t, "v1 Service", map[string]ruleCase{
		"cluster IP":                on(green, "ready"),
		"external name":             on("spec: {type: ExternalName}", "ready"),
		"no selector":               on("spec: {}", "ready").noting("no selector"),
		"no address":                on(balancer, "progressing: address"),
		"address":                   on(balancer+addressed, "ready: 192.0.2.1"),
		"address from before":       on(balancer+addressed, "ready", patchedFrom("spec: {selector: {app: a}}"+addressed)).noting("does not prove"),
		"port error":                on(balancer+", status: {loadBalancer: {ingress: [{ports: [{port: 80, error: Busy}]}]}}", "failing: Busy on port 80"),
		"ports condition":           on(balancer+", status: {conditions: [LoadBalancerPortsError=True/Mixed]}", "failing: Mixed"),
		"new selector, unread pods": on(green, "progressing: looking for pods", fromBlue),
		"new selector, no access":   on(green, "ready", fromBlue, withNoAccess),
		"new selector, no pods":     on(green, "ready", fromBlue, amongPods()).noting("no ready pod matches the new selector app=green"),
		"new selector, a ready pod": on(green, "ready", fromBlue, amongPods("status: {conditions: [Ready=True]}")),
	})
	const routed = "spec: {rules: [{http: {paths: [{backend: {service: {name: api}}}]}}]}" + addressed
	checkKind(t, "networking.k8s.io/v1 Ingress", map[string]ruleCase{
		"no such class":          on("spec: {ingressClassName: edge}", "progressing", findingNamed()).noting("IngressClass edge does not exist"),
		"old backend":            on(routed, "ready", patchedFrom(routed)),
		"new backend, unread":    on(routed, "progressing: looking for Service api", patchedFrom("")),
		"new backend, missing":   on(routed, "ready", patchedFrom(""), findingNamed()).noting("Service api does not exist"),
		"new backend, no access": on(routed, "ready", patchedFrom(""), withNoAccess),
		"no address":             on("", "progressing").noting("never publish"),
		"empty entry":            on("status: {loadBalancer: {ingress: [{}]}}", "ready"),
	})
}

func TestClaimRule(t *testing.T) {
	const (
		pending  = "spec: {storageClassName: fast}, status: {phase: Pending}"
		late     = "volumeBindingMode: WaitForFirstConsumer"
		bound    = "metadata: {name: data}, spec: {volumeName: v, resources: {requests: {storage: 2Gi}}}, status: {phase: Bound, "
		growing  = bound + "capacity: {storage: 1Gi}, "
		modified = "spec: {volumeAttributesClassName: gold}, status: {phase: Bound, "
		onNode   = growing + "conditions: [FileSystemResizePending=True]}"
	)
	checkKind(t, "v1 PersistentVolumeClaim", map[string]ruleCase{
		"lost":                 on("status: {phase: Lost}", "failed: lost"),
		"pending":              on(pending, "progressing", findingNamed("volumeBindingMode: Immediate")),
		"no such class":        on(pending, "progressing: fast does not exist", findingNamed()),
		"awaits a consumer":    on(pending, "held: when a pod uses it", findingNamed(late)),
		"has its consumer":     on(pending+", metadata: {annotations: {volume.kubernetes.io/selected-node: a}}", "progressing", findingNamed(late)),
		"unreadable, at first": on(pending, "progressing", withNoAccess),
		"unreadable, later":    on(pending, "held", withNoAccess, elapsed(time.Minute)),
		"unreadable, provisioning": on(pending+", metadata: {annotations: {volume.kubernetes.io/storage-provisioner: p}}",
			"progressing", withNoAccess, elapsed(time.Minute)),
		"bound, in other units":   on(bound+"capacity: {storage: 2048Mi}}", "ready"),
		"growing":                 on(growing+"}", "progressing: from 1Gi to 2Gi"),
		"resize error":            on(growing+"conditions: [{type: ControllerResizeError, status: 'True', message: busy}]}", "progressing: busy"),
		"infeasible":              on(growing+"allocatedResources: {storage: 2Gi}, allocatedResourceStatuses: {storage: NodeResizeInfeasible}}", "failed"),
		"earlier size infeasible": on(growing+"allocatedResources: {storage: 9Ti}, allocatedResourceStatuses: {storage: ControllerResizeInfeasible}}", "progressing"),
		"not mounted":             on(onNode, "held: when a pod mounts", amongPods("spec: {volumes: [{persistentVolumeClaim: {claimName: other}}]}")),
		"mounted":                 on(onNode, "progressing", amongPods("spec: {volumes: [{persistentVolumeClaim: {claimName: data}}]}")),
		"changing class":          on(modified+"}", "progressing: gold"),
		"changed class":           on(modified+"currentVolumeAttributesClassName: gold}", "ready"),
		"infeasible class":        on(modified+"modifyVolumeStatus: {status: Infeasible, targetVolumeAttributesClassName: gold}}", "failed"),
		"other class infeasible":  on(modified+"modifyVolumeStatus: {status: Infeasible, targetVolumeAttributesClassName: tin}}", "progressing"),
	})
}

func TestCoreRules(t *testing.T) {
	const claimed, token = "spec: {claimRef: {uid: u}}, ", "type: kubernetes.io/service-account-token, "
	const account = "annotations: {kubernetes.io/service-account.name: robot}"
	checkKind(t, "v1 PersistentVolume", map[string]ruleCase{
		"available volume": on("status: {phase: Available}", "ready"),
		"pending volume":   on("", "progressing"),
		"released volume":  on(claimed+"status: {phase: Released}", "held"),
		"freed volume":     on("status: {phase: Released}", "stale"),
		"failed volume":    on(claimed+"status: {phase: Failed, message: cannot recycle}", "failed: cannot recycle"),
	})
	checkKind(t, "v1 Namespace", map[string]ruleCase{
		"active namespace": on("status: {phase: Active}", "ready"),
		"terminating namespace": on("metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}, "+
			"status: {phase: Terminating, conditions: [{type: NamespaceContentRemaining, status: 'True', message: 2 pods remain}]}", "failed: 2 pods remain"),
	})
	checkKind(t, "v1 Node", map[string]ruleCase{
		"cordoned node":     on("spec: {unschedulable: true}, status: {conditions: [Ready=True]}", "ready"),
		"dead node":         on("status: {conditions: [Ready=Unknown/Silent]}", "progressing: Silent"),
		"patched dead node": on("status: {conditions: [Ready=Unknown/Silent]}", "ready", whenApplying).noting("not ready"),
	})
	checkKind(t, "v1 Secret", map[string]ruleCase{
		"opaque secret": on("data: {a: YQ==}", "ready"),
		"no token":      on(token+"metadata: {"+account+"}, data: {ca.crt: YQ==}", "progressing: robot"),
		"token":         on(token+"metadata: {"+account+"}, data: {token: YQ==}", "ready"),
		"no account":    on(token+"metadata: {deletionTimestamp: '2026-01-01T00:00:00Z', "+account+"}", "failed: robot does not exist"),
	})
	checkKind(t, "v1 ResourceQuota", map[string]ruleCase{
		"empty quota":   on("", "ready"),
		"old limit":     on("spec: {hard: {cpu: '2'}}, status: {hard: {cpu: '1'}, used: {cpu: '0'}}", "progressing: 2 on cpu"),
		"removed limit": on("spec: {hard: {cpu: '1'}}, status: {hard: {cpu: '1', pods: '1'}, used: {cpu: '0'}}", "progressing: removed"),
		"uncounted":     on("spec: {hard: {cpu: '1'}}, status: {hard: {cpu: '1'}}", "progressing: usage"),
		"over quota":    on("spec: {hard: {cpu: '1'}}, status: {hard: {cpu: 1000m}, used: {cpu: '3'}}", "ready").noting("3 used of 1"),
	})
}

func TestAutoscalerRule(t *testing.T) {
	const able = "spec: {maxReplicas: 5}, status: {conditions: [AbleToScale=True]}"
	raised := patchedFrom("spec: {maxReplicas: 3}")
	checkKind(t, "autoscaling/v2 HorizontalPodAutoscaler", map[string]ruleCase{
		"new":                 on("", "progressing"),
		"able":                on(able, "ready"),
		"old generation":      on("status: {observedGeneration: 1, conditions: [AbleToScale=True]}", "stale"),
		"just patched":        on(able, "progressing: next pass", raised),
		"patched a while ago": on(able, "ready", raised, elapsed(time.Minute)),
		"reacted":             on(able, "ready", raised, begunAs("spec: {maxReplicas: 5}")),
		"no target":           on("status: {conditions: [AbleToScale=False/FailedGetScale]}", "failing"),
		"bad selector":        on("status: {conditions: [AbleToScale=True, ScalingActive=False/AmbiguousSelector]}", "failing"),
		"no metrics":          on("status: {conditions: [AbleToScale=True, ScalingActive=False/FailedGetResourceMetric]}", "ready").noting("Metric"),
		"disabled":            on("status: {conditions: [AbleToScale=True, ScalingActive=False/ScalingDisabled]}", "ready"),
	})
	checkKind(t, "autoscaling/v1 HorizontalPodAutoscaler", map[string]ruleCase{
		"v1": on(`metadata: {annotations: {autoscaling.alpha.kubernetes.io/conditions: '[{"type":"AbleToScale","status":"True"}]'}}`, "ready"),
	})
}

func TestPolicyRules(t *testing.T) {
	checkKind(t, "policy/v1 PodDisruptionBudget", map[string]ruleCase{
		"no status":     on("", "stale"),
		"computed":      on("status: {observedGeneration: 2, disruptionsAllowed: 1, currentHealthy: 3, expectedPods: 3}", "ready: 3 of 3"),
		"no disruption": on("status: {observedGeneration: 2}", "ready").noting("no disruption"),
		"sync failed":   on("status: {observedGeneration: 1, conditions: [DisruptionAllowed=False/SyncFailed]}", "failing"),
	})
	checkKind(t, "admissionregistration.k8s.io/v1 ValidatingAdmissionPolicy", map[string]ruleCase{
		"unchecked":     on("", "progressing"),
		"never checked": on("", "unverified", elapsed(time.Minute)),
		"warned":        on("status: {observedGeneration: 2, typeChecking: {expressionWarnings: [{fieldRef: a, warning: b}]}}", "ready").noting("a: b"),
	})
}

func TestExtensionRules(t *testing.T) {
	const named = "spec: {names: {kind: A}}, status: {acceptedNames: {kind: A}, "
	const refused, available = named + "conditions: [Established=True, NamesAccepted=False/KindConflict]}", "status: {conditions: [Available=True]}"
	checkKind(t, "apiextensions.k8s.io/v1 CustomResourceDefinition", map[string]ruleCase{
		"established":     on(named+"conditions: [NamesAccepted=True, Established=True]}", "ready"),
		"installing":      on(named+"conditions: [NamesAccepted=True, Established=False]}", "progressing"),
		"old condition":   on(named+"conditions: [NamesAccepted=True@1, Established=True]}", "stale"),
		"old names":       on("spec: {names: {kind: B}}, status: {acceptedNames: {kind: A}, conditions: [NamesAccepted=True, Established=True]}", "progressing"),
		"conflict":        on(refused, "failed: KindConflict"),
		"mended conflict": on(refused, "failing", patchedFrom("spec: {names: {kind: B}}")),
		"not structural":  on(named+"conditions: [NamesAccepted=True, Established=True, NonStructuralSchema=True]}", "ready").noting("structural"),
	})
	checkKind(t, "apiregistration.k8s.io/v1 APIService", map[string]ruleCase{
		"available":    on(available, "ready"),
		"starting":     on("status: {conditions: [Available=False/MissingEndpoints]}", "progressing: MissingEndpoints"),
		"just changed": on(available, "progressing", patchedFrom("spec: {version: v0}")),
	})
}
