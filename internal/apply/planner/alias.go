package planner

import (
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
)

// emptiesAliasedField reports whether a plain patch empties a field that has an older name. Only expanding it clears that too.
func emptiesAliasedField(t task) bool {
	field, _ := kinds.Alias(t.Ref.GroupKind())
	return field != nil && valueAt(t.asked, fields.At(field...)).Value == ""
}
