package policy

import (
	"fmt"
	"maps"
	"slices"

	"kpatch.io/kpatch/internal/kinds"
)

// missedDefaults fills in what the server would have, if the write had not carried a pinned strategy along.
// Under any type but RollingUpdate, a field that the owner leaves out of rollingUpdate arrives as 0, and the server refuses two of those.
func (sc script) missedDefaults(memory expr) expr {
	field, defaults := kinds.RollingUpdateDefaults(sc.kind)
	if defaults == nil || !sc.slots.touch(field) {
		return emptyList
	}
	strategy := incoming.getOr(emptyMap, "spec", field)
	isCarried := and(strategy.getOr(text(""), "type").isNot(text("RollingUpdate")),
		memory.call("contains", sum(addressOf(fieldStep+field), addressOf(fieldStep+"type"), text("\t"))))
	applies := entriesAt(incoming, "metadata", "managedFields").
		filter("m", func(m expr) expr {
			return and(m.getOr(text(""), "manager").is(writer), m.get("operation").is(text("Apply")))
		})
	return sum(each(slices.Sorted(maps.Keys(defaults)), func(key string) expr {
		isApplied := applies.exists("m", func(m expr) expr {
			return m.getOr(null, "fieldsV1", fieldStep+"spec", fieldStep+field, fieldStep+"rollingUpdate", fieldStep+key).isNot(null)
		})
		// Only an apply shows what its writer has left out. Any other is taken to leave out what has had its default so far.
		hadDefault := memory.call("matches", text("/"+key+" ."+escape(fmt.Sprint(defaults[key]), textEscapes)+`[|\t]`))
		isMissed := and(isCarried, strategy.getOr(null, "rollingUpdate", key).is("0"), choose(applies.isEmpty(), hadDefault, not(isApplied)))
		return choose(isMissed, list(add(text("/spec/"+field+"/rollingUpdate/"+key), literal(defaults[key]))), emptyList)
	})...)
}
