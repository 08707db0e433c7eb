package patch

import (
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
)

// Touches reports whether a patch may set or remove the field at a path. It needs no schema, and errs towards yes.
func Touches(n Node, path fields.Path) bool {
	if path == "" || VerbOf(n) == fields.VerbReplace {
		return true
	}
	step, rest := path.Cut()
	switch n := n.(type) {
	case *Scalar:
		return false
	case *Map:
		// In the outline of a JSON patch a map stands for a list, and its index may mean any entry.
		below, found := n.Fields[step.Name()]
		return step.IsEntry() || found && Touches(below, rest)
	case *List:
		mayBe := func(entry any) bool { return step.IsEntry() && step.FindIn([]any{entry}) == 0 }
		return slices.ContainsFunc(n.Deletions, mayBe) ||
			slices.ContainsFunc(n.Entries, func(entry Node) bool { return mayBe(entry.Data()) && Touches(entry, rest) })
	}
	return true
}
