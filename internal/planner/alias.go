package planner

import (
	"maps"

	"k8s.io/apimachinery/pkg/runtime"

	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/kinds"
)

// aliasToClear returns the older name of a field that the patch removes or empties. The server would fill the field from it again.
func aliasToClear(t task, cleared func(fields.Path) bool) (fields.Path, bool) {
	field, alias := kinds.Alias(t.Ref.GroupKind())
	_, named := fields.Lookup(t.asked, fields.At(alias...))
	return fields.At(alias...), field != nil && !named && cleared(fields.At(field...))
}

// emptiesAliasedField reports whether a plain patch needs withoutAlias, and so cannot go by server-side apply.
func emptiesAliasedField(t task) bool {
	_, found := aliasToClear(t, func(field fields.Path) bool { return valueAt(t.asked, field).Value == "" })
	return found
}

// withoutAlias makes an expanded patch remove the alias of a field that it clears.
func withoutAlias(t trial) trial {
	alias, found := aliasToClear(t.task, func(field fields.Path) bool {
		sent := valueAt(t.sent, field)
		return valueAt(t.unpatched.Content, field).Present && (!sent.Present || sent.Value == "")
	})
	if !found || !valueAt(t.sent, alias).Present {
		return t
	}
	t.sent, t.effect.Removed = runtime.DeepCopyJSON(t.sent), maps.Clone(t.effect.Removed)
	fields.Delete(t.sent, alias)
	t.effect.Content, t.effect.Removed[alias] = t.sent, true
	return t
}
