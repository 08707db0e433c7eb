package policy

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/object"
)

// This file decides, in CEL, what the memory says after a write.

// writer is the field manager of the request.
const writer expr = `(has(request.options.fieldManager) ? request.options.fieldManager : "")`

// isClientSideApply holds for a write that sends every value of a manifest which the stored object lacks.
// For a custom resource, Helm sends only what has changed since its last release.
func isClientSideApply(kind schema.GroupKind) expr {
	lastApplied := func(obj expr) expr {
		return obj.getOr(text(""), "metadata", "annotations", object.LastApplied)
	}
	isByKubectl := and(lastApplied(incoming).isNot(text("")), lastApplied(incoming).isNot(lastApplied(stored)))
	return and(stored.isNot(null), writer.isNot(text(object.PendingManager)), not(writer.in(texts(object.HandEditors...))),
		or(isByKubectl, and(boolean(kinds.IsBuiltin(kind)), writer.in(texts(object.HelmManagers...)))))
}

// tableOf splits lines into their columns.
func tableOf(lines expr) expr {
	return lines.split("\n").mapped("line", func(line expr) expr { return line.split("\t") })
}

func row(columns ...expr) expr { return list(columns...).join("\t") }

// lookUp gives the columns of the row with an id, or an empty list.
func lookUp(table, id expr) expr {
	return table.filter("row", func(row expr) expr { return row.at(idColumn).is(id) }).firstOr(emptyList)
}

// A comparison is one instance of a slot in one write.
type comparison struct {
	// seen is what slot.observe gives, sent the leaves that the writer sent, and result those that the pin has made of them.
	seen, sent, result expr
	// earlier is the record from before the write, or an empty list.
	earlier expr
	// position is where the pin has made its change, in this write or else in an earlier one.
	position expr
	// held is set if the pin held before the write, and byHand if the write is a hand edit as well.
	held, byHand expr
	// replaced is set if the write has dropped the memory, as one does that sends a whole manifest.
	replaced expr
	// rewritten is set at and beneath a map or entry that the pin has created, if the write has it with other content than the pin's.
	rewritten expr
}

// record gives the line to remember, or an empty one.
func (c comparison) record() expr {
	var (
		none          = text("")
		known         = not(c.earlier.isEmpty())
		before, after = c.earlier.at(beforeColumn), c.earlier.at(afterColumn)
		standing      = choose(known, c.earlier.at(standingColumn), none)
		// The earlier spelling stays, or the order of a map's keys would make every write a change.
		result = choose(and(known, sameLeaves(c.result, after)), after, c.result)
		line   = func(standing, before expr) expr { return row(c.seen.get("id"), c.position, standing, before, result) }

		// A write that carries the pin's value along says nothing of what the owner wants, unless it is known to come from a manifest.
		isMeant = or(c.seen.get("applied"), and(c.replaced, writer.is(text(object.Replacer))), and(c.seen.get("atomicPart"), c.rewritten))
		carried = and(known, sameLeaves(c.sent, after), sameLeaves(c.result, after), not(isMeant))
		adopted = and(before.is(none), or(c.seen.get("gained"), and(c.seen.get("owned"), c.rewritten)))
		dropped = and(or(after.is(none), c.seen.get("removes")), or(c.replaced, c.seen.get("abandoned")), not(c.byHand), writer.isNot(text(object.PendingManager)))

		// A hand edit takes the fields that it changes. One that the owner still has was written while the policy did not act.
		isHandsValue = and(c.byHand, not(and(c.seen.get("owned"), c.seen.get("overrides"), not(c.seen.get("removes")))))

		// With no record, the owner's value was the pin's own.
		agreed = and(c.held, c.seen.get("overrides"), c.seen.get("named"))
	)
	return firstOf(line(choose(or(agreed, and(known, c.seen.get("overrides"))), text(outdated), none), c.sent),
		branch{carried, choose(or(adopted, dropped), none, line(standing, before))},
		branch{sameLeaves(c.sent, c.result), none},
		branch{and(known, or(isHandsValue, sameLeaves(c.sent, before))), line(standing, before)},
		branch{and(isHandsValue, agreed), none},
	)
}
