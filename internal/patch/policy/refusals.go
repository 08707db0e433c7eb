package policy

import (
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch"
	"kpatch.io/kpatch/internal/problem"
)

const (
	// maxSlots keeps a policy far from the server's limit on cost, and a write quick.
	maxSlots = 100
	// maxExpressionBytes is CEL's limit, and maxProgramBytes leaves room in the request that stores the policy.
	maxExpressionBytes, maxProgramBytes = 100_000, 1 << 20
)

// refusals collects the reasons why a patch cannot be pinned.
type refusals struct {
	patch   problem.Position
	reasons []error
}

// refuse takes the part of the patch that is at fault, or nil for all of it.
func (r *refusals) refuse(n patch.Node, format string, args ...any) {
	at := r.patch
	if n != nil && n.At() != (problem.Position{}) {
		at = n.At()
	}
	r.reasons = append(r.reasons, problem.At(at, problem.Invalid, "cannot be pinned: "+format+"; apply it without --pin", args...))
}

func (r *refusals) err() error { return errors.Join(r.reasons...) }

// A review refuses a patch for its object, or for what it changes. The compiler refuses what it cannot spell.
type review struct {
	Input
	*refusals
	kind schema.GroupKind
}

func (r review) checkKind() {
	switch {
	case object.RefOf(r.Object).IsSecret():
		r.refuse(nil, "a policy is readable by others, and would give a Secret's values away")
	case kinds.IsPod(r.kind):
		r.refuse(nil, "most of a Pod is immutable, so pin its workload")
	case r.Patch.Subresource != "":
		r.refuse(nil, "a write to the subresource %s does not pass through a policy", r.Patch.Subresource)
	case kinds.PassesAnnotationsOn(r.kind):
		r.refuse(nil, "the record of a %s lives beside it, where a policy cannot keep its memory", r.kind.Kind)
	case kinds.EscapesPolicies(r.kind):
		r.refuse(nil, "admission policies do not reach a %s", r.kind.Kind)
	case fields.Holding(r.Base).Key("immutable").Value == true:
		r.refuse(nil, "the object is immutable")
	}
}

func (r review) checkSlots(all slots) {
	if len(all) == 0 && len(r.reasons) == 0 {
		r.refuse(nil, "it comes to no field")
	}
	if len(all) > maxSlots {
		r.refuse(nil, "it comes to %d fields, and a policy can hold %d", len(all), maxSlots)
	}
	if kinds.HasScale(r.kind) || !kinds.IsBuiltin(r.kind) {
		r.refuseField(all, "spec.replicas", "kubectl scale and autoscalers change %s past any policy")
	}
	for _, field := range kinds.Immutable(r.kind) {
		r.refuseField(all, field, "%s is immutable")
	}
	r.refuseField(all, "metadata.ownerReferences", "the control plane must be free to change %s")
	r.refuseField(all, "metadata.finalizers", "an object could never be deleted while a policy holds %s")
	if all.change([]string{fieldStep + "metadata", fieldStep + "annotations", fieldStep + Key(r.ID)}) {
		r.refuse(nil, "it replaces all annotations, among which a policy keeps its memory")
	}
}

func (r review) refuseField(all slots, field, reason string) {
	names := strings.Split(field, ".")
	if !all.change(each(names, func(name string) string { return fieldStep + name })) {
		return
	}
	var n patch.Node = r.Patch.Tree()
	for _, name := range names {
		if m, isMap := n.(*patch.Map); isMap && m.Fields[name] != nil {
			n = m.Fields[name]
		}
	}
	r.refuse(n, reason, field)
}

func (r review) checkSize(p *Program) {
	expressions := slices.Concat(each(p.Variables, func(v Variable) string { return v.Expression }), p.Mutations, []string{p.Quiet})
	if len(strings.Join(expressions, "")) > maxProgramBytes || slices.ContainsFunc(expressions, func(e string) bool { return len(e) > maxExpressionBytes }) {
		r.refuse(nil, "its values are too large for the expressions of a policy")
	}
}
