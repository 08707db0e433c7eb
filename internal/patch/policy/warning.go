package policy

import (
	"strconv"

	"kpatch.io/kpatch/internal/kube/object"
)

// quiet is false for a write that the pin has overridden. A validating policy sees only the result, so it goes by two traces:
// a new line in the memory, and a writer that owns a field which the memory has a record of.
func (sc script) quiet() string {
	memory, earlier := sc.get(""), choose(stored.is(null), text(""), sc.on(stored, "")).split("\n")
	untouched := header(text(holding), text("0"), text(""))
	hasNewLine := memory.split("\n").exists("line", func(line expr) expr { return and(line.isNot(untouched), not(line.in(earlier))) })

	isByOwner := entriesAt(incoming, "metadata", "managedFields").exists("m", func(m expr) expr {
		var owned []expr
		for n, s := range sc.slots {
			steps := append([]string{"fieldsV1"}, s.in.managedBelow(s.managedStep)...)
			owned = append(owned, and(memory.call("contains", text("\n"+strconv.Itoa(n)+" ")), m.getOr(null, steps...).isNot(null)))
		}
		return and(m.getOr(text(""), "manager").is(writer), not(writer.in(texts(object.HandEditors...))), or(owned...))
	})
	return string(not(and(memory.call("startsWith", text(version+"\t"+holding+"\t")), or(hasNewLine, isByOwner))))
}

// lasts is false for the write that makes the pin lapse.
func (sc script) lasts() string {
	hasLapsed := func(memory expr) expr {
		return memory.call("matches", text(`^`+version+`\t(`+lapsed+`|`+waiting+`)\t`))
	}
	return string(or(not(hasLapsed(sc.get(""))), and(stored.isNot(null), hasLapsed(sc.on(stored, "")))))
}
