package builtin_test

import (
	"strings"
	"testing"
	"time"

	"kpatch.io/kpatch/internal/testing/sample"
	"kpatch.io/kpatch/internal/wait/readiness"
	"kpatch.io/kpatch/internal/wait/readiness/builtin"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

func checkKind(t *testing.T, kind string, cases map[string]sample.Case) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			v := readiness.Judge(sample.SubjectOf(t, kind, c.Object, c.With...), nil)
			sample.Check(t, v, c.Want)
			if notes := strings.Join(v.Notes, "\n"); !strings.Contains(notes, c.Note) || c.Note == "" && notes != "" {
				t.Errorf("the notes are %q, want %q", notes, c.Note)
			}
		})
	}
}

// findingNamed gives the same answer for each single object that the rule asks for.
func findingNamed(texts ...string) sample.Option {
	return func(t *testing.T, s *verdict.Subject) { answerNamed(s, sample.ListingOf(t, "v1 Any", texts...)) }
}

func answerNamed(s *verdict.Subject, answer verdict.Listing) {
	s.Related.Sets = map[verdict.Set]verdict.Listing{}
	for _, ref := range builtin.NeedsOf(*s).Sets {
		s.Related.Sets[ref] = answer
	}
}

func withNoAccess(_ *testing.T, s *verdict.Subject) {
	s.Related.Pods.Unreadable = true
	answerNamed(s, verdict.Listing{Unreadable: true})
}

func TestKindsWithNoRule(t *testing.T) {
	for _, kind := range []string{"v1 ConfigMap", "storage.k8s.io/v1 StorageClass", "rbac.authorization.k8s.io/v1 Role"} {
		checkKind(t, kind, map[string]sample.Case{
			kind:               sample.On("", "ready: nothing to wait for"),
			kind + " deleting": sample.On("metadata: {deletionTimestamp: '2026-01-01T00:00:00Z', finalizers: [a/b]}", "failed: is being deleted; finalizers: a/b"),
		})
	}
	checkKind(t, "widgets.k8s.io/v1 Widget", map[string]sample.Case{
		"a custom resource under k8s.io": sample.On("status: {conditions: [Ready=False]}", "progressing"),
	})
}

func TestNetworkRules(t *testing.T) {
	const (
		balancer  = "spec: {type: LoadBalancer, selector: {app: a}}"
		addressed = ", status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}"
		green     = "spec: {selector: {app: green}}"
	)
	fromBlue := sample.PatchedFrom("spec: {selector: {app: blue}}")
	checkKind(t, "v1 Service", map[string]sample.Case{
		"cluster IP":                sample.On(green, "ready"),
		"external name":             sample.On("spec: {type: ExternalName}", "ready"),
		"no selector":               sample.On("spec: {}", "ready").Noting("no selector"),
		"no address":                sample.On(balancer, "progressing: address"),
		"address":                   sample.On(balancer+addressed, "ready: 192.0.2.1"),
		"address from before":       sample.On(balancer+addressed, "ready", sample.PatchedFrom("spec: {selector: {app: a}}"+addressed)).Noting("does not prove"),
		"port error":                sample.On(balancer+", status: {loadBalancer: {ingress: [{ports: [{port: 80, error: Busy}]}]}}", "failing: Busy on port 80"),
		"ports condition":           sample.On(balancer+", status: {conditions: [LoadBalancerPortsError=True/Mixed]}", "failing: Mixed"),
		"new selector, no access":   sample.On(green, "ready", fromBlue, withNoAccess),
		"new selector, no pods":     sample.On(green, "ready", fromBlue, sample.AmongPods()).Noting("no ready pod matches the new selector app=green"),
		"new selector, a ready pod": sample.On(green, "ready", fromBlue, sample.AmongPods("status: {conditions: [Ready=True]}")),
	})
	if v := readiness.Judge(sample.SubjectOf(t, "v1 Service", green, fromBlue), nil); v.Reading == "" {
		t.Errorf("a new selector passes before its pods are read: %+v", v)
	}
	const routed = "spec: {rules: [{http: {paths: [{backend: {service: {name: api}}}]}}]}" + addressed
	checkKind(t, "networking.k8s.io/v1 Ingress", map[string]sample.Case{
		"no such class":          sample.On("spec: {ingressClassName: edge}", "progressing", findingNamed()).Noting("IngressClass edge does not exist"),
		"old backend":            sample.On(routed, "ready", sample.PatchedFrom(routed)),
		"new backend, unread":    sample.On(routed, "progressing: looking for Service api", sample.PatchedFrom("")),
		"new backend, missing":   sample.On(routed, "ready", sample.PatchedFrom(""), findingNamed()).Noting("Service api does not exist"),
		"new backend, no access": sample.On(routed, "ready", sample.PatchedFrom(""), withNoAccess),
		"no address":             sample.On("", "progressing").Noting("never publish"),
		"empty entry":            sample.On("status: {loadBalancer: {ingress: [{}]}}", "ready"),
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
	checkKind(t, "v1 PersistentVolumeClaim", map[string]sample.Case{
		"lost":                 sample.On("status: {phase: Lost}", "failed: lost"),
		"pending":              sample.On(pending, "progressing", findingNamed("volumeBindingMode: Immediate")),
		"no such class":        sample.On(pending, "progressing: fast does not exist", findingNamed()),
		"awaits a consumer":    sample.On(pending, "held: when a pod uses it", findingNamed(late)),
		"has its consumer":     sample.On(pending+", metadata: {annotations: {volume.kubernetes.io/selected-node: a}}", "progressing", findingNamed(late)),
		"unreadable, at first": sample.On(pending, "progressing", withNoAccess),
		"unreadable, later":    sample.On(pending, "held", withNoAccess, sample.Elapsed(time.Minute)),
		"unreadable, provisioning": sample.On(pending+", metadata: {annotations: {volume.kubernetes.io/storage-provisioner: p}}",
			"progressing", withNoAccess, sample.Elapsed(time.Minute)),
		"bound, in other units":   sample.On(bound+"capacity: {storage: 2048Mi}}", "ready"),
		"growing":                 sample.On(growing+"}", "progressing: from 1Gi to 2Gi"),
		"resize error":            sample.On(growing+"conditions: [{type: ControllerResizeError, status: 'True', message: busy}]}", "progressing: busy"),
		"infeasible":              sample.On(growing+"allocatedResources: {storage: 2Gi}, allocatedResourceStatuses: {storage: NodeResizeInfeasible}}", "failed"),
		"earlier size infeasible": sample.On(growing+"allocatedResources: {storage: 9Ti}, allocatedResourceStatuses: {storage: ControllerResizeInfeasible}}", "progressing"),
		"not mounted":             sample.On(onNode, "held: when a pod mounts", sample.AmongPods("spec: {volumes: [{persistentVolumeClaim: {claimName: other}}]}")),
		"mounted":                 sample.On(onNode, "progressing", sample.AmongPods("spec: {volumes: [{persistentVolumeClaim: {claimName: data}}]}")),
		"changing class":          sample.On(modified+"}", "progressing: gold"),
		"changed class":           sample.On(modified+"currentVolumeAttributesClassName: gold}", "ready"),
		"infeasible class":        sample.On(modified+"modifyVolumeStatus: {status: Infeasible, targetVolumeAttributesClassName: gold}}", "failed"),
		"other class infeasible":  sample.On(modified+"modifyVolumeStatus: {status: Infeasible, targetVolumeAttributesClassName: tin}}", "progressing"),
	})
}

func TestCoreRules(t *testing.T) {
	const claimed, token = "spec: {claimRef: {uid: u}}, ", "type: kubernetes.io/service-account-token, "
	const account = "annotations: {kubernetes.io/service-account.name: robot}"
	checkKind(t, "v1 PersistentVolume", map[string]sample.Case{
		"available volume": sample.On("status: {phase: Available}", "ready"),
		"pending volume":   sample.On("", "progressing"),
		"released volume":  sample.On(claimed+"status: {phase: Released}", "held"),
		"freed volume":     sample.On("status: {phase: Released}", "stale"),
		"failed volume":    sample.On(claimed+"status: {phase: Failed, message: cannot recycle}", "failed: cannot recycle"),
	})
	checkKind(t, "v1 Namespace", map[string]sample.Case{
		"active namespace": sample.On("status: {phase: Active}", "ready"),
		"terminating namespace": sample.On("metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}, "+
			"status: {phase: Terminating, conditions: [{type: NamespaceContentRemaining, status: 'True', message: 2 pods remain}]}", "failed: 2 pods remain"),
	})
	checkKind(t, "v1 Node", map[string]sample.Case{
		"cordoned node":     sample.On("spec: {unschedulable: true}, status: {conditions: [Ready=True]}", "ready"),
		"dead node":         sample.On("status: {conditions: [Ready=Unknown/Silent]}", "progressing: Silent"),
		"patched dead node": sample.On("status: {conditions: [Ready=Unknown/Silent]}", "ready", sample.WhenApplying).Noting("not ready"),
	})
	checkKind(t, "v1 Secret", map[string]sample.Case{
		"opaque secret": sample.On("data: {a: YQ==}", "ready"),
		"no token":      sample.On(token+"metadata: {"+account+"}, data: {ca.crt: YQ==}", "progressing: robot"),
		"token":         sample.On(token+"metadata: {"+account+"}, data: {token: YQ==}", "ready"),
		"no account":    sample.On(token+"metadata: {deletionTimestamp: '2026-01-01T00:00:00Z', "+account+"}", "failed: robot does not exist"),
	})
	checkKind(t, "v1 ResourceQuota", map[string]sample.Case{
		"empty quota":   sample.On("", "ready"),
		"old limit":     sample.On("spec: {hard: {cpu: '2'}}, status: {hard: {cpu: '1'}, used: {cpu: '0'}}", "progressing: 2 on cpu"),
		"removed limit": sample.On("spec: {hard: {cpu: '1'}}, status: {hard: {cpu: '1', pods: '1'}, used: {cpu: '0'}}", "progressing: removed"),
		"uncounted":     sample.On("spec: {hard: {cpu: '1'}}, status: {hard: {cpu: '1'}}", "progressing: usage"),
		"never counted": sample.On("spec: {hard: {limits.nvidia.com/gpu: '1'}}, status: {hard: {limits.nvidia.com/gpu: '1'}}", "ready"),
		"over quota":    sample.On("spec: {hard: {cpu: '1'}}, status: {hard: {cpu: 1000m}, used: {cpu: '3'}}", "ready").Noting("3 used of 1"),
	})
}

func TestAutoscalerRule(t *testing.T) {
	const able = "spec: {maxReplicas: 5}, status: {conditions: [AbleToScale=True]}"
	raised := sample.PatchedFrom("spec: {maxReplicas: 3}")
	checkKind(t, "autoscaling/v2 HorizontalPodAutoscaler", map[string]sample.Case{
		"new":                        sample.On("", "progressing"),
		"able":                       sample.On(able, "ready"),
		"old generation":             sample.On("status: {observedGeneration: 1, conditions: [AbleToScale=True]}", "stale"),
		"just patched":               sample.On(able, "progressing: next pass", raised),
		"patched a while ago":        sample.On(able, "ready", raised, sample.Elapsed(time.Minute)),
		"reacted":                    sample.On(able, "ready", raised, sample.BegunAs("spec: {maxReplicas: 5}")),
		"no target":                  sample.On("status: {conditions: [AbleToScale=False/FailedGetScale]}", "failing"),
		"gave up on this generation": sample.On("status: {observedGeneration: 1, conditions: [AbleToScale=False/FailedGetScale@2]}", "failing: FailedGetScale"),
		"gave up on the last one":    sample.On("status: {observedGeneration: 1, conditions: [AbleToScale=False/FailedGetScale@1]}", "stale: it last said FailedGetScale"),
		"gave up during the wait":    sample.On("status: {observedGeneration: 1, conditions: [AbleToScale=False/FailedGetScale]}", "failing", sample.BegunAs(able)),
		"bad selector":               sample.On("status: {conditions: [AbleToScale=True, ScalingActive=False/AmbiguousSelector]}", "failing"),
		"no metrics":                 sample.On("status: {conditions: [AbleToScale=True, ScalingActive=False/FailedGetResourceMetric]}", "ready").Noting("Metric"),
		"disabled":                   sample.On("status: {conditions: [AbleToScale=True, ScalingActive=False/ScalingDisabled]}", "ready"),
	})
	checkKind(t, "autoscaling/v1 HorizontalPodAutoscaler", map[string]sample.Case{
		"v1": sample.On(`metadata: {annotations: {autoscaling.alpha.kubernetes.io/conditions: '[{"type":"AbleToScale","status":"True"}]'}}`, "ready"),
	})
}

func TestPolicyRules(t *testing.T) {
	checkKind(t, "policy/v1 PodDisruptionBudget", map[string]sample.Case{
		"no status":     sample.On("", "stale"),
		"computed":      sample.On("status: {observedGeneration: 2, disruptionsAllowed: 1, currentHealthy: 3, expectedPods: 3}", "ready: 3 of 3"),
		"no disruption": sample.On("status: {observedGeneration: 2}", "ready").Noting("no disruption"),
		"sync failed":   sample.On("status: {observedGeneration: 1, conditions: [DisruptionAllowed=False/SyncFailed]}", "failing"),
	})
	checkKind(t, "admissionregistration.k8s.io/v1 ValidatingAdmissionPolicy", map[string]sample.Case{
		"unchecked":     sample.On("", "progressing"),
		"never checked": sample.On("", "unverified", sample.Elapsed(time.Minute)),
		"warned":        sample.On("status: {observedGeneration: 2, typeChecking: {expressionWarnings: [{fieldRef: a, warning: b}]}}", "ready").Noting("a: b"),
	})
}

func TestExtensionRules(t *testing.T) {
	const named = "spec: {names: {kind: A}}, status: {acceptedNames: {kind: A}, "
	const refused, available = named + "conditions: [Established=True, NamesAccepted=False/KindConflict]}", "status: {conditions: [Available=True]}"
	checkKind(t, "apiextensions.k8s.io/v1 CustomResourceDefinition", map[string]sample.Case{
		"established":     sample.On(named+"conditions: [NamesAccepted=True, Established=True]}", "ready"),
		"installing":      sample.On(named+"conditions: [NamesAccepted=True, Established=False]}", "progressing"),
		"old condition":   sample.On(named+"conditions: [NamesAccepted=True@1, Established=True]}", "stale"),
		"old names":       sample.On("spec: {names: {kind: B}}, status: {acceptedNames: {kind: A}, conditions: [NamesAccepted=True, Established=True]}", "progressing"),
		"conflict":        sample.On(refused, "failed: KindConflict"),
		"mended conflict": sample.On(refused, "failing", sample.PatchedFrom("spec: {names: {kind: B}}")),
		"not structural":  sample.On(named+"conditions: [NamesAccepted=True, Established=True, NonStructuralSchema=True]}", "ready").Noting("structural"),
	})
	checkKind(t, "apiregistration.k8s.io/v1 APIService", map[string]sample.Case{
		"available":    sample.On(available, "ready"),
		"starting":     sample.On("status: {conditions: [Available=False/MissingEndpoints]}", "progressing: MissingEndpoints"),
		"just changed": sample.On(available, "progressing", sample.PatchedFrom("spec: {version: v0}")),
	})
}
