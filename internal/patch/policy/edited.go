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

// unlessFromManifest gives an empty string in the place of a text if the write comes from a manifest, and so is no edit of what its writer has read.
func (s slot) unlessFromManifest(x expr, value string) expr {
	if value == "" {
		return text("")
	}
	return choose(or(s.isIn(x, appliedKey), s.isIn(x, resentKey), writer.in(texts(object.HelmManagers...))), text(""), text(value))
}

// asMeant returns the leaves that a writer would have sent if there were no pin. earlier is the slot's record, or an empty list.
func (sc script) asMeant(sent, seen, earlier, byHand expr) expr {
	isEdit := and(not(earlier.isEmpty()), not(byHand), sc.get(replacedNote).isNot(text("true")))
	if slices.ContainsFunc(sc.slots, func(s slot) bool { return s.entryStart != "" }) {
		sent = withoutPinnedEntries(sent, seen.get("entryStart"), earlier, isEdit)
	}
	if slices.ContainsFunc(sc.slots, func(s slot) bool { return s.partName != "" }) {
		sent = withRemovedParts(sent, seen.get("partName"), earlier, isEdit)
	}
	return sent
}

func withoutPinnedEntries(sent, start, earlier, isEdit expr) expr {
	before, after := earlier.at(beforeColumn), earlier.at(afterColumn)
	isList := func(leaves expr) expr { return leaves.call("startsWith", text(" "+listLeaf)) }
	return let("sent", sent, func(sent expr) expr {
		mayBeEdit := and(start.isNot(text("")), isEdit, isList(sent), or(before.is(text("")), isList(before)), not(sameLeaves(sent, after)))
		all := list(before, after, sent).mapped("leaves", unnumbered)
		return choose(mayBeEdit, let("all", all, func(all expr) expr {
			edited := firstOf(withEdit(all.at(0), all.at(1), all.at(2), start),
				branch{and(start.is(text(flagStart)), hasWords(all.at(2), all.at(1)), not(hasWords(all.at(0), all.at(1)))), withWordsAround(all.at(0), all.at(1), all.at(2))})
			return let("edited", edited, func(edited expr) expr { return choose(edited.is(null), sent, numbered(edited)) })
		}), sent)
	})
}

// unnumbered spells the entries of a list with no indexes in their pointers, so that they can be compared and moved.
func unnumbered(leaves expr) expr {
	return leavesBeneath(leaves).mapped("leaf", func(leaf expr) expr {
		return sum(text(leafSeparator), leaf.call("substring", leaf.call("find", text(`^/\d+`)).size()))
	}).join("")
}

// numbered is the reverse.
func numbered(entries expr) expr {
	leaves := let("pieces", entries.split(anyEntryStart), rest).pairs("i", func(i, entry expr) expr {
		return leavesAt(sum(text("/"), call("string", i)), sum(text(" "), entry))
	})
	return sum(list(text(" "+listLeaf)), leaves).join(leafSeparator)
}

func rest(entries expr) expr { return entries.slice("1", entries.size()) }

// closed ends the last word of a command line, so that it does not match the start of a longer one.
func closed(words expr) expr { return sum(call("string", words), text(leafSeparator)) }

func hasWords(line, words expr) expr { return closed(line).call("contains", closed(words)) }

// withWordsAround gives the owner's command line the words that a writer has put before and after the pin's, unless it has them.
func withWordsAround(owners, pins, writers expr) expr {
	return let("at", closed(writers).call("indexOf", closed(pins)), func(at expr) expr {
		around := list(call("string", writers).call("substring", "0", at), call("string", writers).call("substring", sum(at, pins.size())))
		added := around.mapped("words", func(words expr) expr { return choose(hasWords(owners, words), text(""), words) })
		return let("added", added, func(added expr) expr { return sum(added.at(0), owners, added.at(1)) })
	})
}

// withEdit does to the owner's entries what a writer has done to the pin's. It gives null if the writer has no entry that only the pin has.
// The first piece of each list is what stands before any entry: nothing, or the words before a command line's first flag.
func withEdit(owners, pins, writers, start expr) expr {
	isIn := func(entry, entries expr) expr {
		return entries.exists("other", func(other expr) expr { return sameLeaves(entry, other) })
	}
	split := func(entries expr) expr { return dyn(call("string", entries).call("split", call("string", start))) }
	return let("pieces", list(owners, pins, writers).mapped("entries", split), func(pieces expr) expr {
		owners, pins, writers := pieces.at(0), pieces.at(1), pieces.at(2)
		hasReadPin := pins.exists("entry", func(entry expr) expr {
			return and(entry.isNot(text("")), isIn(entry, writers), not(isIn(entry, owners)))
		})
		first := choose(writers.at(0).is(pins.at(0)), owners.at(0), writers.at(0))
		kept := rest(owners).filter("entry", func(entry expr) expr { return or(not(isIn(entry, pins)), isIn(entry, writers)) })
		added := rest(writers).filter("entry", func(entry expr) expr { return not(or(isIn(entry, pins), isIn(entry, owners))) })
		return choose(hasReadPin, dyn(sum(list(first), kept, added)).call("join", call("string", start)), null)
	})
}
