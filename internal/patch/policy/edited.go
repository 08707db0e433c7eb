package policy

import (
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

// A controller may read a list that the pin sets whole, edit it, and write it back. If the memory took that list as it came, a revert
// would keep the pin's entries and lose the owner's. So the policy repeats the edit on the list that it remembers.
// An entry that only the pin has is the evidence. Without one, the writer may as well have sent a list of its own.

const (
	// anyEntryStart is a leaf with no pointer. flagStart is such a leaf for a word with a dash, so that a flag keeps its value.
	anyEntryStart = leafSeparator + " "
	flagStart     = anyEntryStart + stringLeaf + "-"
)

// entryStartOf is slot.entryStart for a field that the pin sets to v.
func entryStartOf(key string, v any) string {
	switch {
	case len(fields.Holding(v).Entries()) == 0:
		return ""
	case fields.CommandLineKeys(key) != nil:
		return flagStart
	}
	return anyEntryStart
}

// entryStartIfEdited gives an empty string if the list comes from a manifest, and so is no edit of what the writer has read.
func (s slot) entryStartIfEdited(x expr) expr {
	if s.entryStart == "" {
		return text("")
	}
	return choose(or(s.isIn(x, appliedKey), s.isIn(x, resentKey), writer.in(texts(object.HelmManagers...))), text(""), text(s.entryStart))
}

// withoutPinnedEntries returns the leaves that a writer would have sent if there were no pin.
func (sc script) withoutPinnedEntries(sent, seen, earlier, byHand expr) expr {
	if !slices.ContainsFunc(sc.slots, func(s slot) bool { return s.entryStart != "" }) {
		return sent
	}
	start, before, after := seen.get("entryStart"), earlier.at(beforeColumn), earlier.at(afterColumn)
	isList := func(leaves expr) expr { return leaves.call("startsWith", text(" "+listLeaf)) }
	return let("sent", sent, func(sent expr) expr {
		mayBeEdit := and(start.isNot(text("")), not(earlier.isEmpty()), not(byHand), sc.get(replacedNote).isNot(text("true")),
			isList(sent), or(before.is(text("")), isList(before)), not(sameLeaves(sent, after)))
		all := list(before, after, sent).mapped("leaves", func(leaves expr) expr { return splitEntries(leaves, start) })
		return choose(mayBeEdit, let("all", all, func(all expr) expr { return withEdit(all.at(0), all.at(1), all.at(2), start, sent) }), sent)
	})
}

// splitEntries splits the leaves of a list into its entries, and takes the indexes out of their pointers.
// The first piece is what stands before any entry: nothing, or the words before a command line's first flag.
func splitEntries(leaves, start expr) expr {
	unnumbered := leavesBeneath(leaves).mapped("leaf", func(leaf expr) expr {
		return sum(text(leafSeparator), leaf.call("substring", leaf.call("find", text(`^/\d+`)).size()))
	})
	return dyn(call("string", unnumbered.join("")).call("split", call("string", start)))
}

// withEdit does to the owner's entries what a writer has done to the pin's, and spells the result as leaves.
// It gives otherwise if the writer has none of the entries that only the pin has.
func withEdit(owners, pins, writers, start, otherwise expr) expr {
	isIn := func(entry, entries expr) expr {
		return entries.exists("other", func(other expr) expr { return sameLeaves(entry, other) })
	}
	rest := func(entries expr) expr { return entries.slice("1", entries.size()) }
	hasReadPin := rest(pins).exists("entry", func(entry expr) expr { return and(isIn(entry, writers), not(isIn(entry, owners))) })
	kept := rest(owners).filter("entry", func(entry expr) expr { return or(not(isIn(entry, pins)), isIn(entry, writers)) })
	added := rest(writers).filter("entry", func(entry expr) expr { return not(or(isIn(entry, pins), isIn(entry, owners))) })

	unnumbered := dyn(sum(list(owners.at(0)), kept, added)).call("join", call("string", start)).split(anyEntryStart)
	numbered := let("pieces", unnumbered, rest).pairs("i", func(i, entry expr) expr {
		return leavesAt(sum(text("/"), call("string", i)), sum(text(" "), entry))
	})
	return choose(hasReadPin, sum(list(text(" "+listLeaf)), numbered).join(leafSeparator), otherwise)
}
