package restart

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

// These start the annotation of a pod template that holds a token. Clusters store them.
const (
	annotationPrefix = "restart.kpatch.io/"
	// kubectlPrefix is for a workload that an operator writes. Operators let such annotations be, for the sake of kubectl rollout restart.
	kubectlPrefix = "kubectl.kubernetes.io/"
)

// Request is what a run asks for with one patch of a ConfigMap or Secret. It is a planner.Restarter.
type Request struct {
	// Token is used if the data changes. It is random, since a hash would let those who may read pods test their guesses at a Secret.
	Token string
	// ReadersOf finds the workloads that read some keys, and is called only if there are any. Named are restarted whichever key changes.
	ReadersOf func(keys []string) []*unstructured.Unstructured
	Named     []*unstructured.Unstructured
}

// Next returns what a patch's record is to say after a write that changes some keys, or none.
func (r *Request) Next(earlier undo.Restart, record *undo.Record, changed []string) undo.Restart {
	next := earlier
	if len(changed) > 0 {
		next.Token = ""
	}
	if earlier.Token == "" {
		// No run has restarted anything for what the patch has changed so far.
		changed = slices.Concat(changed, keysChangedBy(record))
	}
	if next.Token == "" && len(changed) == 0 {
		return next
	}
	next.Token, next.Workloads = cmp.Or(next.Token, r.Token), map[string]string{}
	maps.Copy(next.Workloads, earlier.Workloads)
	for _, workload := range r.Workloads(changed) {
		next.Workloads[NameOf(workload)] = next.Token
	}
	return next
}

// Workloads returns those that are to roll for a change to some keys. One may be there twice.
func (r *Request) Workloads(changed []string) []*unstructured.Unstructured {
	workloads := slices.Clone(r.Named)
	if r.ReadersOf != nil && len(changed) > 0 {
		workloads = append(workloads, r.ReadersOf(changed)...)
	}
	return slices.DeleteFunc(workloads, func(workload *unstructured.Unstructured) bool { return !Rolls(workload) })
}

// unrestartedKeys lists the keys that a patch has changed, and for which no run has restarted anything. The record may be nil.
func unrestartedKeys(record *undo.Record) []string {
	if record == nil || record.Restart.Token != "" {
		return nil
	}
	return keysChangedBy(record)
}

// keysChangedBy counts every key of a record that has no values to compare.
func keysChangedBy(record *undo.Record) []string {
	var keys []string
	for _, f := range record.Fields {
		isKey := f.Path.Parent() == fields.At("data") || f.Path.Parent() == fields.At("binaryData")
		if isKey && (record.ValuesMissing || f.Changed()) {
			keys = append(keys, f.Path.Name())
		}
	}
	return keys
}

// Cause is one patch on one ConfigMap or Secret. Each has an annotation of its own on the workloads, so they revert in any order.
type Cause struct {
	Config object.Ref
	Patch  object.Identity
	// manager is that of the patch on the workloads, for a cause that is known only from there.
	manager string
}

// CauseOf takes the patch's record, or nil if it has none.
func CauseOf(config object.Ref, patch object.Identity, record *undo.Record) Cause {
	if record != nil {
		patch.Name, patch.Manager = record.Name, cmp.Or(record.Restart.FirstManager, patch.Manager)
	}
	return Cause{Config: config, Patch: patch}
}

// Identity is that of the patch on the workloads. Clusters store its manager.
func (c Cause) Identity() object.Identity {
	identity := object.Derived("restart-"+c.Config.Name, "restart "+c.Config.String()+" "+c.Patch.Manager)
	identity.Name, identity.Manager = storedName{c.Patch.Name, c.Config.String()}.String(), cmp.Or(c.manager, identity.Manager)
	return identity
}

// A storedName is the name in the record of a restart. It is all that a workload keeps of the restart's cause, so its form must never change.
type storedName struct {
	// config is spelt as configmap/coredns.
	patch, config string
}

const storedNameInfix = " (restart for "

func (n storedName) String() string { return n.patch + storedNameInfix + n.config + ")" }

// decodeName reports false for the name of any other patch.
func decodeName(text string) (storedName, bool) {
	text, isClosed := strings.CutSuffix(text, ")")
	i := strings.LastIndex(text, storedNameInfix)
	if !isClosed || i < 0 {
		return storedName{}, false
	}
	return storedName{patch: text[:i], config: text[i+len(storedNameInfix):]}, true
}

// Body is the patch that rolls a workload, unless it has this token already.
func (c Cause) Body(workload *unstructured.Unstructured, token string) map[string]any {
	manager := c.Identity().Manager
	key := annotationPrefix + strings.TrimPrefix(manager, "kpatch-restart-")
	// One that has the usual annotation keeps it, or it would roll for nothing but the new name.
	if len(workload.GetOwnerReferences()) > 0 && !view.Of(workload).Has("spec", "template", "metadata", "annotations", key) {
		key = kubectlPrefix + manager
	}
	return annotatingPods(key, token)
}

// asKubectl is the patch of kubectl rollout restart. It is for a restart that no record keeps, and that so is never taken back.
func asKubectl(at string) map[string]any { return annotatingPods(kubectlPrefix+"restartedAt", at) }

func annotatingPods(key, value string) map[string]any {
	return map[string]any{"spec": map[string]any{"template": annotating(key, value)}}
}

func annotating(key string, value any) map[string]any {
	return map[string]any{"metadata": map[string]any{"annotations": map[string]any{key: value}}}
}
