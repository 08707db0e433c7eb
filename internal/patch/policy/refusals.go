package policy

import (
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch"
)

const (
	// maxSlots keeps a policy far from the server's limit on cost, and a write quick.
	maxSlots = 100
	// maxExpressionBytes is CEL's limit, and maxProgramBytes leaves room in the request that stores the policy.
	maxExpressionBytes, maxProgramBytes = 100_000, 1 << 20
)

func (c *compiler) checkKind() {
	switch {
	case object.RefOf(c.Object).IsSecret():
		c.refuse(nil, "a policy is readable by others, and would give a Secret's values away")
	case kinds.IsPod(c.kind):
		c.refuse(nil, "most of a Pod is immutable, so pin its workload")
	case c.Patch.Subresource != "":
		c.refuse(nil, "a write to the subresource %s does not pass through a policy", c.Patch.Subresource)
	case kinds.PassesAnnotationsOn(c.kind):
		c.refuse(nil, "the record of a %s lives beside it, where a policy cannot keep its memory", c.kind.Kind)
	case kinds.EscapesPolicies(c.kind):
		c.refuse(nil, "admission policies do not reach a %s", c.kind.Kind)
	case fields.Holding(c.Base).Key("immutable").Value == true:
		c.refuse(nil, "the object is immutable")
	}
}

func (c *compiler) checkChange() {
	c.checkCredentials()
	if len(c.slots) == 0 && len(c.refusals) == 0 {
		c.refuse(nil, "it comes to no field")
	}
	if len(c.slots) > maxSlots {
		c.refuse(nil, "it comes to %d fields, and a policy can hold %d", len(c.slots), maxSlots)
	}
	if kinds.HasScale(c.kind) || !kinds.IsBuiltin(c.kind) {
		c.refuseField("spec.replicas", "kubectl scale and autoscalers change %s past any policy")
	}
	for _, field := range kinds.Immutable(c.kind) {
		c.refuseField(field, "%s is immutable")
	}
	c.refuseField("metadata.ownerReferences", "the control plane must be free to change %s")
	c.refuseField("metadata.finalizers", "an object could never be deleted while a policy holds %s")
	if c.changes([]string{fieldStep + "metadata", fieldStep + "annotations", fieldStep + c.key}) {
		c.refuse(nil, "it replaces all annotations, among which a policy keeps its memory")
	}
}

// changes reports whether a slot lies at or beneath some steps, or sets all that is around them.
func (c *compiler) changes(steps []string) bool {
	return slices.ContainsFunc(c.slots, func(s slot) bool {
		n := min(len(s.steps()), len(steps))
		return slices.Equal(s.steps()[:n], steps[:n]) && (n == len(steps) || s.kind == valueSlot)
	})
}

func (c *compiler) refuseField(field, reason string) {
	names := strings.Split(field, ".")
	if !c.changes(each(names, func(name string) string { return fieldStep + name })) {
		return
	}
	var n patch.Node = c.Patch.Tree()
	for _, name := range names {
		if m, isMap := n.(*patch.Map); isMap && m.Fields[name] != nil {
			n = m.Fields[name]
		}
	}
	c.refuse(n, reason, field)
}

func (c *compiler) checkSize(p *Program) error {
	expressions := slices.Concat(each(p.Variables, func(v Variable) string { return v.Expression }), p.Mutations, []string{p.Quiet})
	if len(strings.Join(expressions, "")) > maxProgramBytes || slices.ContainsFunc(expressions, func(e string) bool { return len(e) > maxExpressionBytes }) {
		c.refuse(nil, "its values are too large for the expressions of a policy")
		return c.refusals[0]
	}
	return nil
}
