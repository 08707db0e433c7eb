// Package pin keeps patches in place through admission policies. Package policy compiles a patch; this one decides which
// objects the result reaches, and when, and plans the writes that put an object under a pin or take it out.
//
// A policy acts on the objects that carry its mark, whoever writes them. Only a write of kpatch's own adds, changes or
// removes a mark, together with the values. So a policy can be created ahead of all batches and reach each object in its own,
// an edit moves an object from one policy to the next with no gap, and wherever a policy acts, status finds a mark.
// Once the last batch has passed, the policy is opened: it then also marks the objects in its scope that come later.
//
// A run calls Load and Want, plans an Operation for each object, and then calls Check. Prepare precedes its first write,
// and Settle follows its last.
package pin

import (
	"crypto/rand"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/policy"
)

// recordFormat is the version of Record.
const recordFormat = 1

// A Record is what kpatch keeps in an annotation of a policy. Clusters store these keys.
type Record struct {
	Version  int       `json:"version"`
	Mark     marks.Pin `json:"mark"`
	Scope    Scope     `json:"scope"`
	Reach    Reach     `json:"reach"`
	Revision Revision  `json:"revision"`
	// OwnSelectors are those that the patch itself gives, without the command line's.
	OwnSelectors string `json:"ownSelectors,omitempty"`
	// Digest identifies the content of the patch.
	Digest  string        `json:"digest"`
	Source  object.Source `json:"source,omitzero"`
	Reason  string        `json:"reason,omitempty"`
	Time    time.Time     `json:"time"`
	Restart Restart       `json:"restart,omitzero"`
	// Fields lists what the patch changes, for policy.Overlap.
	Fields []string `json:"fields"`
	undo.History
}

// A Scope is what the patch and the command line have said of a pin's objects, but for their names. It never changes.
type Scope struct {
	// Resource is the plural name of the kind.
	Resource   string `json:"resource"`
	Namespaced bool   `json:"namespaced,omitempty"`
	// Namespace is empty for a pin that spans namespaces.
	Namespace         string `json:"namespace,omitempty"`
	NamespaceSelector string `json:"namespaceSelector,omitempty"`
	// Lists is set when selectors choose the objects. Name is then the one that they all have, if any.
	Lists    bool   `json:"lists,omitempty"`
	Selector string `json:"selector,omitempty"`
	Name     string `json:"name,omitempty"`
}

// of completes a scope for one kind.
func (s Scope) of(resource cluster.Resource) Scope {
	s.Resource, s.Namespaced = resource.Resource, resource.Namespaced
	if !resource.Namespaced {
		s.Namespace = ""
		// The server matches a Namespace itself against a namespace selector, as the run does.
		if resource.GroupResource() != cluster.Namespaces.GroupResource() {
			s.NamespaceSelector = ""
		}
	}
	return s
}

// HasScope reports whether a pin is for the objects that a run chooses in this way.
func (r Record) HasScope(given Scope) bool { return r.Scope == given.of(r.resource()) }

// Reach says which objects of its scope a policy takes by itself.
type Reach struct {
	// Names is for a scope that does not list. The policy sees no other object.
	Names []string `json:"names,omitempty"`
	// Open makes the policy mark every object that is written, but those in Except, which are spelt as namespace/name.
	Open   bool     `json:"open,omitempty"`
	Except []string `json:"except,omitempty"`
}

// A Revision tells whether an API server has loaded a write of a policy. A hash of the content would not do:
// the server may still have a deleted policy that is just the same, and drop it before it loads the new one.
type Revision struct {
	// Series is random, and new whenever the policy or its binding is created. Number counts the policy's updates.
	Series string `json:"series"`
	Number int    `json:"number"`
}

func newRevision() Revision { return Revision{Series: object.ShortHash(rand.Text())} }

// String is the policy's answer to a probe.
func (r Revision) String() string { return probeManager + r.Series + "-" + strconv.Itoa(r.Number) }

// includes reports whether a revision is another, or a later one, as when two runs update a policy.
func (r Revision) includes(other Revision) bool {
	return r.Series == other.Series && r.Number >= other.Number
}

func keyOf(ref object.Ref) string { return ref.Namespace + "/" + ref.Name }

func (r Reach) covers(ref object.Ref) bool { return r.Open && !slices.Contains(r.Except, keyOf(ref)) }

// A Policy is one version of a pinned patch in one scope, as the cluster has it or as a run wants it.
type Policy struct {
	Record
	// isWanted is set when the run applies the patch. program is nil unless it has had to compile it.
	isWanted bool
	program  *policy.Program
	// exists is set when the cluster had the policy at the start of the run, and isBound when it had the binding too.
	exists, isBound bool
	// isEdited is set when the run gives the policy another reason, source or restart.
	isEdited bool
	// signature is set when the run gives the policy another history.
	signature *planner.Signature
	// joining are the objects that the run puts or keeps under the policy. moving go to another version, and leaving to none.
	joining, moving, leaving []object.Ref
	// strayed are the objects that stay under a pin which the run ends, since they have stopped matching its selectors.
	strayed []object.Ref
	// isSuperseded is set when another version takes over the policy's scope, and isIdle when the run ends a pin that has no object.
	isSuperseded, isIdle bool
	// isEnded is set when the run takes a selector's pin off all its objects, and isGone when only a mark is left to name the policy.
	isEnded, isGone bool
	// isReturnedTo is set when objects go back to the policy's version, under revert --to-previous.
	isReturnedTo bool
	// warning is what settling has found that the user may not expect.
	warning string
	// isPrepared is set once the run may have written to the policy.
	isPrepared bool
}

// Name is that of the policy, its binding, and the two objects that warn.
func (p *Policy) Name() string { return p.Mark.Policy }

func (r Record) resource() cluster.Resource {
	kind := schema.FromAPIVersionAndKind(r.Mark.APIVersion, r.Mark.Kind)
	return cluster.Resource{GroupVersionResource: kind.GroupVersion().WithResource(r.Scope.Resource), Kind: kind.Kind, Namespaced: r.Scope.Namespaced}
}

// Kind is that of the pinned objects.
func (r Record) Kind() schema.GroupKind { return r.resource().Ref("", "").GroupKind() }

// asUndoRecord serves the checks of whose patch it is, which pins share with plain patches.
func (r Record) asUndoRecord() *undo.Record {
	return &undo.Record{
		Name: r.Mark.Name, Manager: r.Mark.Manager, APIVersion: r.Mark.APIVersion, PatchSet: r.Mark.PatchSet, Digest: r.Digest, Source: r.Source,
	}
}

// isVersionOf reports whether two policies pin the same patch in the same scope.
func (r Record) isVersionOf(other Record) bool {
	return r.Mark.Manager == other.Mark.Manager && r.Scope == other.Scope && r.isForKindOf(other)
}

// isReselectedBy reports whether another policy is for the same patch after an edit of its selectors.
// Selectors that differ only by the command line are separate runs, which may well both be meant.
func (r Record) isReselectedBy(next Record) bool {
	ours, theirs := r.Scope.Namespace, next.Scope.Namespace
	return r.Scope.Lists && r.OwnSelectors != next.OwnSelectors && r.Mark.Manager == next.Mark.Manager && r.isForKindOf(next) &&
		(ours == theirs || ours == "" || theirs == "") && !r.Source.IsForeignTo(next.Source)
}

func (r Record) isForKindOf(other Record) bool {
	return r.resource().GroupResource() == other.resource().GroupResource()
}

// mayTake reports whether a policy could come to act on an object that is not under it, or on others of a scope that has that object.
// It errs towards yes where namespace selectors are involved.
func (r Record) mayTake(live *unstructured.Unstructured, scope Scope) bool {
	ours := r.Scope
	switch {
	case !r.Reach.Open, ours.Namespace != "" && scope.Namespace != "" && ours.Namespace != scope.Namespace:
		return false
	case ours.Lists && scope.Lists:
		return (ours.Name == "" || scope.Name == "" || ours.Name == scope.Name) &&
			!contradict(ours.Selector, scope.Selector) && !contradict(ours.NamespaceSelector, scope.NamespaceSelector)
	case ours.Lists:
		selector, err := labels.Parse(ours.Selector)
		return err == nil && selector.Matches(labels.Set(live.GetLabels())) && (ours.Name == "" || ours.Name == live.GetName()) && r.Reach.covers(object.RefOf(live))
	}
	return slices.Contains(r.Reach.Names, live.GetName()) && ours.Namespace == live.GetNamespace() && r.Reach.covers(object.RefOf(live))
}

// contradict reports whether no labels can match both selectors. It tries, for each key, its absence, each value that they name, and one other.
func contradict(a, b string) bool {
	first, _ := labels.ParseToRequirements(a)
	second, _ := labels.ParseToRequirements(b)
	byKey := map[string][]labels.Requirement{}
	for _, r := range slices.Concat(first, second) {
		byKey[r.Key()] = append(byKey[r.Key()], r)
	}
	for key, requirements := range byKey {
		candidates := []labels.Set{{}, {key: "any other value"}}
		for _, r := range requirements {
			for _, value := range r.ValuesUnsorted() {
				candidates = append(candidates, labels.Set{key: value})
			}
		}
		if both := labels.NewSelector().Add(requirements...); !slices.ContainsFunc(candidates, func(set labels.Set) bool { return both.Matches(set) }) {
			return true
		}
	}
	return false
}
