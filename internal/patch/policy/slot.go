package policy

import (
	"strconv"
	"strings"

	"kpatch.io/kpatch/internal/kinds"
)

// slotKind says how a record is taken back. Clusters store these words.
type slotKind string

const (
	// valueSlot is a field that the pin sets or removes.
	valueSlot slotKind = "value"
	// createdSlot is a map or list entry that the pin has created, and that goes again with the defaults in it.
	createdSlot slotKind = "created"
	// holderSlot is a map or string that the pin has created, and that goes again if it is empty.
	holderSlot slotKind = "holder"
	// removedSlot is a list entry that the pin has removed.
	removedSlot slotKind = "removed"
	// wordsSlot is some neighbouring words of a command line, and linesSlot some lines of a string.
	wordsSlot slotKind = "words"
	linesSlot slotKind = "lines"
	// keysSlot is all keys of a map that the patch does not name, and entriesSlot all such entries of a list. The pin removes them.
	keysSlot    slotKind = "keys"
	entriesSlot slotKind = "entries"
)

// A slot is the smallest thing that a pin changes and remembers. Its functions take an instance of its place.
type slot struct {
	kind slotKind
	in   place
	// step leads from the place to the slot in the memory, and managedStep in managedFields. Words and lines have neither.
	step, managedStep string
	// spared takes the place of managedStep in a slot for all keys or entries but some, and has the steps of those.
	spared []string
	// overrides is set if the result does not follow from what the owner sends, which is then lost from sight.
	// removes is set if the slot holds nothing afterwards, or only the server's defaults.
	overrides, removes bool
	// hasNoDefault is set if a client-side writer that owns the slot must have it in its manifest. Such a writer also owns what the server fills in.
	hasNoDefault bool
	// entryStart is set for a list that the pin sets whole. It is the text at which withEdit cuts that list.
	entryStart string
	// partName is set for a slot that removes all other keys or entries. It is an expression for the leaves that name one of those.
	partName string

	// depth is how many levels the slot's value can have beneath it.
	depth int
	// read gives a list that holds the slot's value, or is empty.
	read func(x expr) expr
	// needsWrite and write make the change, in one operation, or with spared in a list of them. A slot with neither only remembers.
	needsWrite, write func(x expr) expr
	// position is the index of the change in its list or string, if it has one.
	position func(x expr) expr
	// undo gives the operations for a list of maps, each with an instance and its record.
	undo func(changes expr) expr
	// yield, if set, takes the pin's earlier value out of a write that has merged the owner's own into it. It gives a list of operations.
	yield func(x expr) expr
}

// movesNothing reports whether a slot's change leaves every other slot where it is, so that one mutation can make them all.
func (s slot) movesNothing() bool { return s.kind == valueSlot || s.kind == keysSlot }

// The keys of a change that slot.undo gets.
const instanceKey, recordKey = "instance", "record"

// id starts the record of one instance. n is the slot's number.
func (s slot) id(n int, x expr) expr {
	id := sum(text(strconv.Itoa(n)+" "+string(s.kind)+" "), x.get(whereKey))
	if s.step == "" {
		return id
	}
	return sum(id, addressOf(s.step))
}

// isIn reports whether one of an instance's parts of managedFields has the slot, or the atomic value around it.
func (s slot) isIn(x expr, key string) expr {
	if s.in.inAtomic {
		return not(x.get(key).isEmpty())
	}
	return x.get(key).exists("set", func(set expr) expr {
		if s.spared == nil {
			return set.has(s.managedStep)
		}
		return set.exists("step", func(step expr) expr { return not(step.in(texts(s.spared...))) })
	})
}

// observe lists what the memory needs to know of each instance.
func (s slot) observe(n int, memory expr) expr {
	return s.in.all.mapped("x", func(x expr) expr {
		return members{
			"id": s.id(n, x), "value": s.read(x), "overrides": boolean(s.overrides), "removes": boolean(s.removes), "named": boolean(!s.in.underWildcard),
			"applied":   or(s.isIn(x, appliedKey), and(boolean(s.removes || s.hasNoDefault), s.isIn(x, resentKey))),
			"abandoned": and(s.isIn(x, formerOwnersKey), not(s.isIn(x, ownersKey))),
			// Owning an atomic value says nothing of a part of it.
			"owned":      and(boolean(!s.in.inAtomic), s.isIn(x, ownersKey)),
			"gained":     and(boolean(!s.in.inAtomic), or(s.hasGainedOwner(x), s.isAdoptedUnseen(x, memory))),
			"atomicPart": boolean(s.in.inAtomic && (s.kind == valueSlot || s.kind == createdSlot)),
			"entryStart": s.unlessFromManifest(x, s.entryStart),
			"partName":   s.unlessFromManifest(x, s.partName),
		}.expr()
	})
}

// hasGainedOwner holds if this very write has made somebody an owner of the slot. Having one is not enough:
// a client-side writer goes on owning a field that the pin has removed, even after it has stopped sending it.
func (s slot) hasGainedOwner(x expr) expr {
	step := text(s.managedStep)
	return and(s.isIn(x, ownersKey), setsBelow(x.get(ownersKey), step).isNot(setsBelow(x.get(formerOwnersKey), step)))
}

// isAdoptedUnseen holds when a client-side writer takes over an entry that the pin has created, and the slot is a field that the entry needs.
// Such a writer neither sends nor owns a value that is the same as the pin's, and without it the entry would be invalid.
func (s slot) isAdoptedUnseen(x, memory expr) expr {
	if key, isField := strings.CutPrefix(s.step, fieldStep); !isField || s.kind != valueSlot || !kinds.MayBeRequired(key) {
		return no
	}
	return and(not(x.get(ownersKey).isEmpty()), x.get(ownersKey).isNot(x.get(formerOwnersKey)), x.get(appliedKey).isEmpty(), hasCreated(memory, x.get(whereKey)))
}

// hasCreated reports whether the memory has a record that the pin has created what is at an address.
func hasCreated(memory, where expr) expr {
	return memory.exists("row", func(row expr) expr {
		return row.at(idColumn).call("endsWith", sum(text(" "+string(createdSlot)+" "), where))
	})
}

// changes pairs the instances that have a record with it.
func (s slot) changes(n int, records expr) expr {
	return s.in.all.mapped("x", func(x expr) expr { return members{instanceKey: x, recordKey: lookUp(records, s.id(n, x))}.expr() }).
		filter("change", func(change expr) expr { return not(change.get(recordKey).isEmpty()) })
}

// forChanges maps the instance and the record of each change.
func forChanges(changes expr, f func(x, record expr) expr) expr {
	return changes.mapped("change", func(change expr) expr { return f(change.get(instanceKey), change.get(recordKey)) })
}

func removal(path expr) expr { return leavesAt(path, text(" "+removeLeaf)) }

// fieldSlot is a field that the pin only remembers, until it is given a write.
func fieldSlot(p place, key string) slot {
	depth := maxDepth
	if p.schema.Field(key).IsScalar() {
		depth = 0
	}
	return slot{
		kind: valueSlot, depth: depth, in: p, step: fieldStep + key, managedStep: fieldStep + key,
		hasNoDefault: !p.inAtomic && p.schema.Field(key).IsScalar() && (p.schema.HasAnyKeys() || kinds.HasNoDefault(key)),
		read:         func(x expr) expr { return choose(x.get(valueKey).has(key), list(x.get(valueKey).get(key)), emptyList) },
		undo: func(changes expr) expr {
			return operationsOf(forChanges(changes, func(x, record expr) expr {
				return firstOf(text(""),
					branch{record.at(beforeColumn).isNot(text("")), leavesAt(pathTo(x, key), record.at(beforeColumn))},
					branch{x.get(valueKey).has(key), removal(pathTo(x, key))})
			}))
		},
	}
}

func setSlot(p place, key string, v any) slot {
	s := fieldSlot(p, key)
	s.overrides = true
	s.needsWrite = func(expr) expr { return yes }
	s.write = func(x expr) expr { return add(pathTo(x, key), literal(v)) }
	return s
}

func defaultSlot(p place, key string, v any) slot {
	s := setSlot(p, key, v)
	s.overrides = false
	s.needsWrite = func(x expr) expr { return x.get(valueKey).getOr(null, key).is(null) }
	return s
}

func removeSlot(p place, key string) slot {
	s := fieldSlot(p, key)
	s.overrides, s.removes = true, true
	s.needsWrite = func(x expr) expr { return x.get(valueKey).has(key) }
	s.write = func(x expr) expr { return remove(pathTo(x, key)) }
	return s
}

// presence is the value of a slot that only creates something, whose content has slots of its own.
func presence(isThere expr) expr { return choose(isThere, list(yes), emptyList) }

// createSlot creates a field with all its content at once, so that the server fills in the right defaults.
func createSlot(kind slotKind, p place, key string, content any) slot {
	s := defaultSlot(p, key, content)
	s.kind, s.depth = kind, 0
	s.read = func(x expr) expr { return presence(x.get(valueKey).has(key)) }
	s.undo = func(changes expr) expr {
		return operationsOf(forChanges(changes, func(x, _ expr) expr {
			goes := and(x.get(valueKey).has(key), or(boolean(kind == createdSlot), x.get(valueKey).get(key).isEmpty()))
			return choose(goes, removal(pathTo(x, key)), text(""))
		}))
	}
	return s
}

// addEntrySlot adds an entry before the first one that has to follow it, or else last.
func addEntrySlot(p place, m match, entry any, follows func(other expr) expr) slot {
	return slot{
		kind: createdSlot, in: p, step: m.step(), managedStep: p.managedStep(m),
		read:       func(x expr) expr { return presence(not(m.indexesIn(x).isEmpty())) },
		needsWrite: func(x expr) expr { return m.indexesIn(x).isEmpty() },
		write: func(x expr) expr {
			entries := x.get(valueKey)
			at := entries.indexes("i", func(_, other expr) expr { return follows(other) }).firstOr(entries.size())
			return choose(x.get(existsKey), add(pathToEntry(x, at), literal(entry)), add(x.get(pathKey), list(literal(entry))))
		},
		undo: func(changes expr) expr {
			return operationsOf(forChanges(changes, func(x, _ expr) expr {
				return firstOf(removal(pathToEntry(x, m.indexesIn(x).at(0))),
					branch{m.indexesIn(x).isEmpty(), text("")},
					branch{x.get(valueKey).size().is("1"), removal(x.get(pathKey))})
			}))
		},
	}
}

// removeEntrySlot removes an entry. Its position leaves out the entries that the pin has added, which are gone when it comes back.
func removeEntrySlot(p place, m match, isAdded func(x, entry expr) expr) slot {
	return slot{
		kind: removedSlot, depth: maxDepth, in: p, step: m.step(), managedStep: p.managedStep(m), overrides: true, removes: true,
		read:       func(x expr) expr { return x.get(valueKey).filter("entry", m.test).slice("0", "1") },
		needsWrite: func(x expr) expr { return not(m.indexesIn(x).isEmpty()) },
		write:      func(x expr) expr { return remove(pathToEntry(x, m.indexesIn(x).at(0))) },
		position: func(x expr) expr {
			return let("found", m.indexesIn(x).at(0), func(found expr) expr {
				return x.get(valueKey).indexes("i", func(i, entry expr) expr { return and(i.below(found), not(isAdded(x, entry))) }).size()
			})
		},
		undo: func(changes expr) expr {
			return operationsOf(forChanges(changes, func(x, record expr) expr {
				return sum(listIfAbsent(x), leavesAt(pathToEntry(x, positionIn(x.get(valueKey), record)), record.at(beforeColumn)))
			}))
		},
	}
}

// listIfAbsent gives the leaf that creates the list of an instance, if the server has dropped it. More leaves must follow.
func listIfAbsent(x expr) expr {
	return choose(x.get(existsKey), text(""), sum(leavesAt(x.get(pathKey), text(" "+listLeaf)), text(leafSeparator)))
}

// positionIn is a record's position, or the end of a list that has become shorter.
func positionIn(entries, record expr) expr {
	at := call("int", record.at(positionColumn))
	return choose(at.below(entries.size()), at, entries.size())
}
