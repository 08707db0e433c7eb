package planner

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
)

// This file reads the server's answer to a write, or to its dry run, for what the server has quietly not done.

// CheckRestored returns an error if an answer lacks an earlier value that the plan restores, as under an admission policy that holds the patched one.
func (p Plan) CheckRestored(answer *unstructured.Unstructured) error {
	var held []fields.Path
	for _, record := range p.Before.Records {
		if record.ValuesMissing || p.After.Record(record.Manager) == record {
			continue
		}
		for _, f := range record.Fields {
			if f.Asked() && f.Changed() && !f.Path.IsKey() && !p.asksFor(f.Path) && isNotRestored(f, p.Before, p.write.content, answer) {
				held = append(held, f.Path)
			}
		}
	}
	if len(held) == 0 {
		return nil
	}
	slices.Sort(held)
	return problem.New(problem.Failed, "cannot restore %s: the server does not store the earlier value, as when an admission policy or webhook sets that field; "+
		"the patch and its undo record stay; lift that rule and run the command again, or give the fields up as they are with kpatch revert --keep-values", listPaths(held))
}

// asksFor reports whether a patch that the plan applies names a field. What the server makes of that is for the patch's own checks.
func (p Plan) asksFor(path fields.Path) bool {
	return slices.ContainsFunc(p.Steps, func(step *Step) bool {
		return step.Record != nil && step.Record.Field(path) != nil && step.Record.Field(path).Asked()
	})
}

func isNotRestored(f undo.Field, before undo.State, sent map[string]any, answer *unstructured.Unstructured) bool {
	wanted, got := f.In(sent), f.In(answer.Object)
	switch {
	case wanted.Equal(f.In(before.Content)) || wanted.Equal(got):
		return false
	case !wanted.Present && (f.Before.Present || len(before.Owners[f.Path]) == 0):
		// Somebody else has dropped the field, so its removal restores nothing of the patch's.
		return false
	case !wanted.Present && isDefault(answer, f.Path):
		return false
	case f.HoldsIn(answer.Object):
		return !f.HoldsIn(sent)
	}
	return f.Form == fields.Leaf && wanted.Present && !isRespelling(wanted.Value, got.Value)
}

// isDefault reports whether a field that a write has removed may be back only as its default, which can well be the patched value.
// The server fills defaults in before it notes the owners, and runs admission afterwards, so only a default has an owner.
func isDefault(answer *unstructured.Unstructured, path fields.Path) bool {
	owners, _ := fields.OwnersIn(answer)
	return len(owners) == 0 || len(owners.Within(path)) > 0
}

// CheckKept returns an error if the answer to the plan's write lacks the owners or a record that it was sent with.
func (p Plan) CheckKept(answer *unstructured.Unstructured) error {
	if !fields.TracksOwners(answer) {
		return OwnersLost()
	}
	stored, err := undo.Load(answer)
	if err != nil {
		return problem.New(problem.Failed, "the change is written, but %w", err)
	}
	for _, record := range p.After.Records {
		if !record.SameRun(stored.Record(record.Manager)) {
			return problem.New(problem.Failed, "the change is written, but admission has dropped the undo record of %s, which it kept in the dry run; "+
				"a revert cannot restore the earlier values, so note them from this run's -o json", record.Name)
		}
	}
	return nil
}

// OwnersLost is the error for a write after which the object has no managedFields.
func OwnersLost() error {
	return problem.New(problem.Failed, "the change is written, but the server has dropped every field's owners, so no patch on the object can be reverted exactly; "+
		"it does so when an object is too large for etcd, or a conversion webhook fails")
}
