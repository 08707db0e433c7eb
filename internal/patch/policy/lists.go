package policy

import (
	"maps"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch"
)

// listPatch is a list of a patch, at its place.
type listPatch struct {
	place
	*patch.List
	// keys identify an entry. Without them, all its content does.
	keys []string
}

func (c *compiler) list(p place, n *patch.List) {
	if fields.HasFlags(n.Keys) || len(n.Keys) == 0 && p.inAtomic && fields.CommandLineKeys(p.lastKey()) != nil {
		c.commandLine(p, n)
		return
	}
	l := listPatch{p, n, n.Keys}
	if len(l.keys) == 0 {
		l.keys = slices.Concat(p.schema.Keys(), kinds.EntryKeys(c.kind, p.name))
	}
	if !p.inAtomic && len(n.Keys) > 0 && !slices.Equal(n.Keys, slices.Sorted(slices.Values(p.schema.Keys()))) {
		c.refuse(n, "the server merges %s by other fields than $key, so an entry could change its key and keep what the pin gave it", p.name)
	}
	var wildcard *patch.Map
	var named []patch.Node
	for _, entry := range n.Entries {
		if m, isMap := entry.(*patch.Map); isMap && l.isWildcard(m.Data()) {
			if wildcard != nil || n.Verb == fields.VerbReplace || m.Verb == fields.VerbReplace {
				c.refuse(entry, "a policy can have only one wildcard in a list, and none under $patch: replace")
			}
			if slices.ContainsFunc(l.keys, isPath) {
				c.refuse(entry, "a policy cannot have a wildcard under a $key that is a path")
			}
			wildcard = m.With("name", nil)
		} else {
			named = append(named, entry)
		}
	}
	matches := each(named, l.matchFor)
	deleted, unnamed := c.removeEntries(l, matches)
	if n.Verb == fields.VerbReplace {
		c.checkOrder(l, matches)
		named = each(named, asReplacement)
	}
	for i, entry := range named {
		later := matches[i+1:]
		if wildcard != nil {
			// Only a list of named entries spells out an order.
			later = nil
		}
		c.entry(l, entry, wildcard, matches[i], later)
	}
	if wildcard != nil {
		c.mapping(c.enterEvery(p, l.keys, slices.Concat(matches, deleted, unnamed)), wildcard)
	}
}

func isPath(key string) bool { return strings.Contains(key, ".") }

func (l listPatch) isWildcard(entry any) bool {
	return len(l.keys) > 0 && fields.IsWildcard(entry) && !(match{given: map[string]any{"name": fields.Wildcard}}).find(l.sample).Present &&
		!slices.ContainsFunc(l.keys, func(key string) bool { return key != "name" && fields.KeyField(entry, key).Present })
}

func (l listPatch) matchFor(entry patch.Node) match {
	content := patch.Unescaped(entry.Data())
	if len(l.keys) == 0 {
		content = fields.Plain(content)
		whole, isMap := content.(map[string]any)
		if isMap && l.lastKey() == "tolerations" {
			// They have no defaults, and one with a further field means something else.
			whole = maps.Clone(whole)
			maps.DeleteFunc(whole, func(_ string, v any) bool { return v == "" })
			return match{whole, true}
		}
		return match{content, !isMap}
	}
	if len(l.Keys) == 0 && l.schema.MergesEntries() {
		// The server's own step has the defaults of the keys, such as a port's protocol.
		if step, err := readStep(l.schema.EntryPath("", content).Last()); err == nil && step.entry != nil {
			return *step.entry
		}
	}
	given := map[string]any{}
	for _, key := range l.keys {
		fields.Put(given, fields.At(fields.KeyNames(content, key)...), fields.KeyField(content, key).Value)
	}
	return match{given: given}
}

func (c *compiler) requireAtMostOne(p place, m match) {
	c.require(p.all.exists("x", func(x expr) expr { return number(1).below(m.indexesIn(x).size()) }), p.name+m.String()+" is there more than once")
}

// removeEntries compiles all that a list of the patch removes. It returns what it deletes by name, and what by a wildcard.
func (c *compiler) removeEntries(l listPatch, named []match) (deleted, unnamed []match) {
	isAdded := func(x, entry expr) expr {
		return or(each(named, func(other match) expr {
			return and(other.test(entry), hasCreated(c.memory, sum(x.get(whereKey), addressOf(other.step()))), not(c.isSentByOwner(l.place, x, other)))
		})...)
	}
	for _, given := range l.Deletions {
		if filter, isMap := given.(map[string]any); isMap && l.isWildcard(given) {
			filter = maps.Clone(filter)
			delete(filter, "name")
			unnamed = append(unnamed, match{given: filter})
			continue
		}
		m := match{given, !fields.IsCollection(given)}
		switch {
		case len(slices.DeleteFunc(slices.Clone(l.sample.Entries()), func(entry any) bool { return !m.holdsFor(entry) })) > 1:
			c.refuse(l.List, "%s%s matches several entries, and a policy needs a deletion for each", l.name, m)
		case slices.ContainsFunc(l.result.Entries(), m.holdsFor):
			c.refuse(l.List, "it deletes %s%s and adds it again, which a policy would do on every write", l.name, m)
		}
		c.requireAtMostOne(l.place, m)
		c.slots, deleted = append(c.slots, removeEntrySlot(l.place, m, isAdded)), append(deleted, m)
	}
	if replaces := l.Verb == fields.VerbReplace; replaces || len(unnamed) > 0 {
		c.slots = append(c.slots, otherEntriesSlot(l, named,
			func(entry expr) expr { return or(boolean(replaces), anyHolds(unnamed, entry)) },
			func(x, entry expr) expr { return or(isAdded(x, entry), anyHolds(deleted, entry)) }))
	}
	return deleted, unnamed
}

// isSentByOwner holds in the write in which an owner takes over an entry. The memory then still says that the pin has created it.
func (c *compiler) isSentByOwner(list place, x expr, entry match) expr {
	isReplaced := and(c.notes.get(replacedNote).is(text("true")), writer.is(text(object.Replacer)))
	if list.inAtomic {
		return or(isReplaced, not(x.get(appliedKey).isEmpty()))
	}
	return or(isReplaced, anyHas(x.get(ownersKey), text(list.managedStep(entry))))
}

func anyHolds(matches []match, entry expr) expr {
	return or(each(matches, func(m match) expr { return m.test(entry) })...)
}

// entry compiles a named entry. later are the entries that the patch lists after it.
func (c *compiler) entry(l listPatch, n patch.Node, wildcard *patch.Map, m match, later []match) {
	content, _ := seed(n)
	entry, isMap := n.(*patch.Map)
	if len(l.keys) == 0 || !isMap {
		c.slots = append(c.slots, addEntrySlot(l.place, m, c.whole(n), l.follows(content, later)))
		return
	}
	if entry.Verb == fields.VerbReplace {
		content = c.whole(n)
		if wildcard != nil || slices.ContainsFunc(l.keys, isPath) {
			c.refuse(n, "a policy cannot replace an entry beside a wildcard, or under a $key that is a path")
		}
	}
	isThere, adds := m.find(l.sample).Present, l.Verb == fields.VerbReplace || c.adds(l, entry, m)
	c.requireAtMostOne(l.place, m)
	if adds {
		c.slots = append(c.slots, addEntrySlot(l.place, m, content, l.follows(content, later)))
	}
	below := c.enterEntry(l.place, m)
	if !adds && !l.underWildcard && (isThere || entry.Verb == fields.VerbUpdate || mayAdd(entry)) {
		c.require(below.all.isEmpty(), below.name+" is gone")
	}
	if wildcard != nil && isThere {
		entry = c.layered(wildcard, entry)
	}
	// The keys find the entry, also when it is taken out, so they are no slots.
	for _, key := range l.keys {
		entry = without(entry, fields.KeyNames(entry.Data(), key))
	}
	below.keys = l.keys
	c.mapping(below, entry)
}

func without(m *patch.Map, names []string) *patch.Map {
	if below, isMap := m.Fields[names[0]].(*patch.Map); isMap && len(names) > 1 {
		if rest := without(below, names[1:]); len(rest.Fields) > 0 {
			return m.With(names[0], rest)
		}
	}
	return m.With(names[0], nil)
}

// adds reports whether the pin adds an entry where it is missing. Otherwise the entry is one that it changes.
func (c *compiler) adds(l listPatch, entry *patch.Map, m match) bool {
	isInSample, isInResult := m.find(l.sample).Present, m.find(l.result).Present
	if kinds.IsContainerList(l.lastKey()) && entry.Fields["image"] == nil {
		return false
	}
	// Of the objects that a selector chooses, some may have a variable and some not, and they share one policy.
	isComplete := c.Selected && l.lastKey() == "env" || len(entry.Fields) == len(l.keys)
	return (mayAdd(entry) || isInResult && !isInSample) && (!isInSample || isComplete)
}

// follows returns the test for the entries that a new one goes before.
func (l listPatch) follows(entry any, later []match) func(expr) expr {
	return func(other expr) expr {
		var terms []expr
		if !l.inAtomic {
			terms = each(later, func(m match) expr { return m.test(other) })
		}
		if l.lastKey() == "env" {
			value := other.getOr(text(""), "value").call("replace", text("$$"), text(" "))
			terms = append(terms, value.call("contains", text("$("+fields.NameOf(entry)+")")))
		}
		return or(terms...)
	}
}

// layered returns a named entry with what a wildcard says of its other fields.
func (c *compiler) layered(weak, strong *patch.Map) *patch.Map {
	for _, key := range weak.Names() {
		switch ours := strong.Fields[key].(type) {
		case nil:
			strong = strong.With(key, weak.Fields[key])
		case *patch.Map:
			if theirs, isMap := weak.Fields[key].(*patch.Map); isMap && ours.Verb != fields.VerbReplace {
				strong = strong.With(key, c.layered(theirs, ours))
			}
		case *patch.List:
			c.refuse(ours, "both a wildcard and a named entry change the list %s", key)
		}
	}
	return strong
}
