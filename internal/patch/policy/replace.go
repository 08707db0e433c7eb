package policy

import (
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch"
)

// An apply merges the owner's map or list into the pin's, and the policy sees only that mixture. If it remembered the value as a whole,
// a revert would keep the pin's parts. So a replacement comes to a slot for each part that it names, and one that removes all others.

// canBeMergedInto reports whether a write may mix the owner's value of a field with v. A client-side apply merges even an atomic map.
func canBeMergedInto(p place, key string, v any) bool {
	below := p.key(key)
	if _, isMap := v.(map[string]any); isMap {
		_, sampleIsMap := below.sample.Value.(map[string]any)
		return !fields.IsEmpty(v) && (sampleIsMap || !below.sample.Present)
	}
	return len(fields.Holding(v).Entries()) > 0 && !p.inAtomic && below.schema.MergesEntries()
}

// asReplacement returns a part of a patch as if it had $patch: replace.
func asReplacement(n patch.Node) patch.Node {
	switch n := n.(type) {
	case *patch.Map:
		replacing := *n
		replacing.Verb = fields.VerbReplace
		return &replacing
	case *patch.List:
		replacing := *n
		replacing.Verb, replacing.Deletions = fields.VerbReplace, nil
		return &replacing
	}
	return n
}

func (c *compiler) replaceMap(p place, m *patch.Map) {
	named := slices.Clone(p.keys)
	for _, key := range m.Names() {
		if _, isRemoval := m.Fields[key].(*patch.Removal); !isRemoval {
			named = append(named, patch.FieldName(key))
			c.field(p, patch.FieldName(key), asReplacement(m.Fields[key]))
		}
	}
	c.slots = append(c.slots, otherKeysSlot(p, named))
}

// checkOrder refuses a replacement that moves entries, since no slot does.
func (c *compiler) checkOrder(l listPatch, named []match) {
	indexes := each(named, func(m match) int { return slices.IndexFunc(l.sample.Entries(), m.holdsFor) })
	if !slices.IsSorted(slices.DeleteFunc(indexes, func(i int) bool { return i < 0 })) {
		c.refuse(l.List, "it changes the order of %s, and a policy leaves the entries that it keeps where they are", l.name)
	}
}

// itself is the step by which managedFields say that a manager owns a map or an entry as such.
const itself = "."

// otherKeysSlot removes all keys of a map but the named ones.
func otherKeysSlot(p place, named []string) slot {
	isOther := func(key expr) expr { return not(key.in(texts(named...))) }
	paths := func(x expr) expr {
		return x.get(valueKey).filter("key", isOther).mapped("key", func(key expr) expr { return sum(x.get(pathKey), text("/"), escaped(key, keyEscapes)) })
	}
	hasOthers := func(x expr) expr { return x.get(valueKey).exists("key", isOther) }
	return slot{
		kind: keysSlot, depth: maxDepth, in: p, step: fieldStep + anyEntry, overrides: true, removes: true, partName: anyKeyName,
		spared: append(each(named, func(key string) string { return fieldStep + key }), itself),
		read: func(x expr) expr {
			return choose(hasOthers(x), list(x.get(valueKey).keeping("key", isOther)), emptyList)
		},
		needsWrite: hasOthers,
		write:      func(x expr) expr { return paths(x).mapped("path", remove) },
		undo: func(changes expr) expr {
			return operationsOf(forChanges(changes, func(x, record expr) expr {
				restored := leavesBeneath(record.at(beforeColumn)).mapped("one", func(leaf expr) expr { return leavesAt(x.get(pathKey), leaf) })
				return sum(paths(x).mapped("path", removal), restored).join(leafSeparator)
			}))
		},
	}
}

// otherEntriesSlot removes the chosen entries of a list, but for the named ones. It remembers the list with a null for each entry that
// stays, so that the others come back in their places. That leaves out the entries which are not there when they do: isAside finds those.
func otherEntriesSlot(l listPatch, named []match, isChosen func(entry expr) expr, isAside func(x, entry expr) expr) slot {
	isOther := func(entry expr) expr { return and(isChosen(entry), not(anyHolds(named, entry))) }
	wildcard := map[string]any{}
	for _, key := range l.keys {
		wildcard[key] = anyEntry
	}
	return slot{
		kind: entriesSlot, depth: maxDepth, in: l.place, step: match{given: wildcard}.step(), overrides: true, removes: true, partName: entryName(l.keys),
		spared: append(each(named, l.managedStep), itself),
		read: func(x expr) expr {
			counted := x.get(valueKey).filter("entry", func(entry expr) expr { return not(isAside(x, entry)) })
			return let("marked", counted.mapped("entry", func(entry expr) expr { return choose(isOther(entry), entry, null) }), func(marked expr) expr {
				others := marked.indexes("i", func(_, entry expr) expr { return entry.isNot(null) })
				return let("others", others, func(others expr) expr {
					return choose(others.isEmpty(), emptyList, list(marked.slice("0", sum(others.last(), "1"))))
				})
			})
		},
		needsWrite: func(x expr) expr { return x.get(valueKey).exists("entry", isOther) },
		write: func(x expr) expr {
			return removeWhere(x.get(valueKey), x.get(pathKey), isOther)
		},
		undo: func(changes expr) expr { return operationsOf(forChanges(changes, entriesInTheirPlaces)) },
	}
}

// entriesInTheirPlaces gives the leaves that undo an entriesSlot. An entry moves up where the list has become too short for its place.
func entriesInTheirPlaces(x, record expr) expr {
	digits := func(leaf expr) expr { return leaf.call("find", text(`\d+`)) }
	isNull := func(leaf expr) expr { return leaf.call("matches", text(`^/\d+ `+nullLeaf+`$`)) }
	return let("leaves", leavesBeneath(record.at(beforeColumn)), func(leaves expr) expr {
		return let("nulls", leaves.filter("one", isNull).mapped("one", func(leaf expr) expr { return call("int", digits(leaf)) }), func(nulls expr) expr {
			moved := leaves.filter("one", func(leaf expr) expr { return not(isNull(leaf)) }).mapped("one", func(leaf expr) expr {
				i := call("int", digits(leaf))
				lacking := nulls.filter("n", func(n expr) expr { return n.below(i) }).size().minus(x.get(valueKey).size())
				at := i.minus(choose(lacking.below("0"), "0", lacking))
				return leavesAt(pathToEntry(x, at), leaf.call("substring", sum(digits(leaf).size(), "1")))
			})
			return sum(listIfAbsent(x), moved.join(leafSeparator))
		})
	})
}
