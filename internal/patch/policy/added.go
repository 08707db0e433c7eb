package policy

import (
	"regexp"
	"strings"
)

// A controller may add a key or an entry to a map or list from which the pin removes all others. It has never seen the owner's,
// which the pin has removed already, so the memory gains the controller's and keeps those.

// anyKeyName is slot.partName for a map, whose keys stand in the pointers of its leaves.
const anyKeyName = `^/[^/ ]*`

// entryName is slot.partName for a list with some keys. With none, all of an entry is its name.
func entryName(keys []string) string {
	if len(keys) == 0 {
		return "^"
	}
	pointer := func(key string) string { return regexp.QuoteMeta("/" + strings.ReplaceAll(key, ".", "/")) }
	return "^(" + strings.Join(each(keys, pointer), "|") + ") "
}

// withRemovedParts returns the leaves of what the memory has and what was sent. Of two parts with one name, the one that was sent counts.
func withRemovedParts(sent, name, earlier, isEdit expr) expr {
	before, after := earlier.at(beforeColumn), earlier.at(afterColumn)
	return let("sent", sent, func(sent expr) expr {
		return firstOf(withEntries(before, sent, name),
			branch{or(name.is(text("")), not(isEdit), sent.is(text("")), before.is(text("")), sameLeaves(sent, after)), sent},
			branch{name.is(text(anyKeyName)), withKeys(before, after, sent)})
	})
}

// withKeys leaves out the keys that the write has only carried along, which are the server's defaults.
func withKeys(before, after, sent expr) expr {
	keyOf := func(leaf expr) expr { return leaf.call("find", text(anyKeyName)) }
	changed := leavesBeneath(sent).filter("changed", func(leaf expr) expr { return not(leaf.in(after.split(leafSeparator))) })
	return let("given", changed.mapped("leaf", keyOf), func(given expr) expr {
		isGiven := func(leaf expr) expr { return keyOf(leaf).in(given) }
		kept := leavesBeneath(before).filter("leaf", func(leaf expr) expr { return not(isGiven(leaf)) })
		return sum(list(text(" "+mapLeaf)), kept, leavesBeneath(sent).filter("leaf", isGiven)).join(leafSeparator)
	})
}

// withEntries leaves out the nulls that were sent, which stand for the entries that stay in the object.
func withEntries(before, sent, name expr) expr {
	isSame := func(a, b expr) expr {
		names := list(a, b).mapped("entry", func(entry expr) expr {
			return entry.split(leafSeparator).filter("leaf", func(leaf expr) expr { return leaf.call("matches", call("string", name)) }).join(leafSeparator)
		})
		return let("names", names, func(names expr) expr { return sameLeaves(names.at(0), names.at(1)) })
	}
	both := list(before, sent).mapped("leaves", func(leaves expr) expr { return let("pieces", unnumbered(leaves).split(anyEntryStart), rest) })
	return let("both", both, func(both expr) expr {
		given := both.at(1).filter("one", text(nullLeaf).isNot)
		updated := both.at(0).mapped("known", func(known expr) expr {
			return given.filter("one", func(one expr) expr { return and(isSame(known, one), not(sameLeaves(known, one))) }).firstOr(known)
		})
		added := given.filter("one", func(one expr) expr {
			return not(both.at(0).exists("known", func(known expr) expr { return isSame(known, one) }))
		})
		return numbered(dyn(sum(list(text("")), updated, added)).join(anyEntryStart))
	})
}
