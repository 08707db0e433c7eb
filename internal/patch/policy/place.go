package policy

import (
	"maps"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

// A place is a map, list or string of the object that a patch reaches into.
type place struct {
	// all lists its instances: one, none where it is gone, or several beneath a wildcard. Each is a map with the keys below.
	all expr
	// name is spelt for messages, and steps for Overlap.
	name  string
	steps []string
	// managed leads through managedFields, as far as it can: not into an atomic value, nor past a wildcard.
	managed []string

	// keys has the rest of each $key, such as metadata.name, that leads through this place.
	keys []string

	schema fields.Type
	// sample and result are its value in the object that the patch was compiled beside, without and with the patch.
	sample, result fields.Cell
	// inAtomic is set at and beneath a value that has one owner as a whole.
	inAtomic, underWildcard bool
}

// The keys of an instance.
const (
	// pathKey is its JSON pointer, and whereKey its address in the memory, which outlasts a change of order.
	pathKey, whereKey = "path", "where"
	// valueKey is empty where existsKey is false.
	valueKey, existsKey = "value", "exists"
	// These hold parts of managedFields: those of the owners, the same before this write, and that of the writer's own apply.
	ownersKey, formerOwnersKey, appliedKey = "owners", "formerOwners", "applied"
	// resentKey holds the writer's own part in a client-side apply.
	resentKey = "resent"
)

// The steps of an address are those of managedFields, but that an entry's step may give any of its fields.
const (
	fieldStep, entryStep, valueStep = "f:", "k:", "v:"
	stepSeparator                   = "|"
	// anyEntry stands for a wildcard in Program.Fields.
	anyEntry = "*"
)

func (c *compiler) root() place {
	sets := func(obj expr, test func(manager, entry expr) expr) expr {
		return obj.getOr(emptyList, "metadata", "managedFields").
			filter("m", func(m expr) expr { return and(m.has("fieldsV1"), test(m.getOr(text(""), "manager"), m)) }).
			mapped("m", func(m expr) expr { return m.get("fieldsV1") })
	}
	isOwner := func(manager, _ expr) expr {
		return not(manager.in(texts(append(slices.Clone(object.HandEditors), object.PendingManager, object.UntrackedManager)...)))
	}
	isWriterBy := func(operation string) func(manager, m expr) expr {
		return func(manager, m expr) expr { return and(manager.is(writer), m.get("operation").is(text(operation))) }
	}
	return place{
		all: c.define("place", list(members{
			pathKey: text(""), whereKey: text(""), valueKey: incoming, existsKey: yes,
			ownersKey: sets(incoming, isOwner), formerOwnersKey: choose(stored.is(null), emptyList, sets(stored, isOwner)),
			appliedKey: choose(writer.is(text(object.PendingManager)), emptyList, sets(incoming, isWriterBy("Apply"))),
			resentKey:  choose(isClientSideApply(c.kind), sets(incoming, isWriterBy("Update")), emptyList),
		}.expr())),
		schema: c.Schema.Root(), sample: fields.Holding(c.Base), result: fields.Holding(c.result),
	}
}

func (p place) managedBelow(step string) []string {
	if p.inAtomic || p.underWildcard {
		return p.managed
	}
	return append(slices.Clone(p.managed), step)
}

// key describes a field of a map. Only enter gives it instances.
func (p place) key(name string) place {
	p.all, p.name, p.steps = "", strings.TrimPrefix(p.name+"."+name, "."), append(slices.Clone(p.steps), fieldStep+name)
	p.managed = p.managedBelow(fieldStep + name)
	var keys []string
	for _, key := range p.keys {
		if rest, leadsOn := strings.CutPrefix(key, name+"."); leadsOn {
			keys = append(keys, rest)
		}
	}
	p.keys = keys
	p.schema, p.sample, p.result = p.schema.Field(name), p.sample.Key(name), p.result.Key(name)
	return p
}

func (p place) lastKey() string { return strings.TrimPrefix(p.steps[len(p.steps)-1], fieldStep) }

func pathTo(x expr, key string) expr { return sum(x.get(pathKey), text("/"+escape(key, keyEscapes))) }

func pathToEntry(x, i expr) expr { return sum(x.get(pathKey), text("/"), call("string", i)) }

func addressOf(step string) expr { return text(stepSeparator + escape(step, textEscapes)) }

// setsBelow takes one step into some parts of managedFields.
func setsBelow(sets, step expr) expr {
	return sets.filter("set", step.in).mapped("set", func(set expr) expr { return set.index(step) })
}

// instanceBelow completes an instance by what managedFields say of it, one step beneath an instance of p.
func (p place) instanceBelow(x, step expr, instance members) expr {
	for _, key := range []string{ownersKey, formerOwnersKey, appliedKey, resentKey} {
		instance[key] = x.get(key)
		if !p.inAtomic {
			instance[key] = setsBelow(x.get(key), step)
		}
	}
	return instance.expr()
}

// enter returns the place of a field. With a value for whenAbsent, it has an instance even where the field is absent,
// since the server drops an empty list or map.
func (c *compiler) enter(p place, key string, whenAbsent expr) place {
	parents, below := p.all, p.key(key)
	if whenAbsent == "" {
		parents, whenAbsent = parents.filter("x", func(x expr) expr { return x.get(valueKey).has(key) }), null
	}
	below.all = c.define("place", parents.mapped("x", func(x expr) expr {
		return p.instanceBelow(x, text(fieldStep+key), members{
			pathKey: pathTo(x, key), whereKey: sum(x.get(whereKey), addressOf(fieldStep+key)),
			valueKey: x.get(valueKey).getOr(whenAbsent, key), existsKey: x.get(valueKey).has(key),
		})
	}))
	return below
}

// A match picks entries of a list.
type match struct {
	// given is the entry itself if the match is exact, and otherwise fields that it has.
	given any
	exact bool
}

func (m match) step() string {
	if m.exact {
		return valueStep + fields.JSON(m.given)
	}
	return entryStep + fields.JSON(m.given)
}

// String is for messages.
func (m match) String() string {
	content, isMap := m.given.(map[string]any)
	if !isMap {
		return "[" + fields.JSON(m.given) + "]"
	}
	pair := func(key string) string { return key + "=" + strings.Trim(fields.JSON(content[key]), `"`) }
	return "[" + strings.Join(each(slices.Sorted(maps.Keys(content)), pair), ",") + "]"
}

func (m match) holdsFor(entry any) bool {
	return fields.Equal(entry, m.given) || !m.exact && has(entry, m.given)
}

func (m match) test(entry expr) expr {
	if m.exact {
		return entry.is(literal(m.given))
	}
	return hasInCEL(entry, m.given)
}

func (m match) indexesIn(x expr) expr {
	return x.get(valueKey).indexes("i", func(_, entry expr) expr { return m.test(entry) })
}

// isZero reports whether the server may store a value by leaving it out.
func isZero(v any) bool {
	return v == nil || v == "" || v == false || v == int64(0) || fields.IsEmpty(v)
}

// has reports whether a value has all that is given, as it still does once the server has filled in defaults.
func has(v, given any) bool {
	switch given := given.(type) {
	case map[string]any:
		content, isMap := v.(map[string]any)
		for key, part := range given {
			if !has(content[key], part) && (content[key] != nil || !isZero(part)) {
				return false
			}
		}
		return isMap
	case []any:
		entries, isList := v.([]any)
		return isList && slices.EqualFunc(entries, given, has)
	}
	return fields.Equal(v, given)
}

func hasInCEL(v expr, given any) expr {
	switch given := given.(type) {
	case map[string]any:
		terms := []expr{isOfType(v, "map")}
		for _, key := range slices.Sorted(maps.Keys(given)) {
			terms = append(terms, choose(v.has(key), hasInCEL(v.get(key), given[key]), boolean(isZero(given[key]))))
		}
		return and(terms...)
	case []any:
		terms := []expr{isOfType(v, "list"), v.size().is(number(len(given)))}
		for i, entry := range given {
			terms = append(terms, hasInCEL(v.at(i), entry))
		}
		return and(terms...)
	}
	return v.is(literal(given))
}

func (m match) find(list fields.Cell) fields.Cell {
	if i := slices.IndexFunc(list.Entries(), m.holdsFor); i >= 0 {
		return fields.Holding(list.Entries()[i])
	}
	return fields.Cell{}
}

// managedStep is the step that managedFields has for the entry.
func (p place) managedStep(m match) string {
	if p.inAtomic {
		return ""
	}
	// A deletion may name an entry by other fields than its keys.
	if found := m.find(p.sample); found.Present {
		return p.schema.EntryPath("", found.Value).Last()
	}
	return p.schema.EntryPath("", m.given).Last()
}

// enterEntry returns the place of the first entry that matches.
func (c *compiler) enterEntry(p place, m match) place {
	below := p
	below.name, below.steps = p.name+m.String(), append(slices.Clone(p.steps), m.step())
	below.managed = p.managedBelow(p.managedStep(m))
	below.schema, below.sample, below.result = p.schema.Entry(), m.find(p.sample), m.find(p.result)
	below.all = c.define("place", p.all.filter("x", func(x expr) expr { return not(m.indexesIn(x).isEmpty()) }).mapped("x", func(x expr) expr {
		return let("found", m.indexesIn(x).at(0), func(i expr) expr {
			return p.instanceBelow(x, text(p.managedStep(m)), members{
				pathKey: pathToEntry(x, i), whereKey: sum(x.get(whereKey), addressOf(m.step())), valueKey: x.get(valueKey).index(i), existsKey: yes,
			})
		})
	}))
	return below
}

// enterEvery returns the place of all entries that have the keys, but for the excepted ones.
func (c *compiler) enterEvery(p place, keys []string, except []match) place {
	below := p
	below.name, below.steps, below.underWildcard = p.name+"[*]", append(slices.Clone(p.steps), anyEntry), true
	below.schema, below.sample, below.result = p.schema.Entry(), fields.Cell{}, fields.Cell{}
	entriesIn := func(x expr) expr {
		return x.get(valueKey).indexes("i", func(_, entry expr) expr {
			return and(append(each(keys, entry.has), each(except, func(m match) expr { return not(m.test(entry)) })...)...)
		}).mapped("found", func(i expr) expr {
			entry := x.get(valueKey).index(i)
			return let("step", stepOf(entry, keys), func(step expr) expr {
				where := sum(x.get(whereKey), text(stepSeparator), escaped(step, textEscapes))
				return p.instanceBelow(x, step, members{pathKey: pathToEntry(x, i), whereKey: where, valueKey: entry, existsKey: yes})
			})
		})
	}
	if lists := p.all.mapped("x", entriesIn); p.underWildcard {
		below.all = c.define("place", flattened(lists))
	} else {
		below.all = c.define("place", lists.firstOr(emptyList))
	}
	return below
}

// stepOf spells an entry's step from its keys.
func stepOf(entry expr, keys []string) expr {
	pairs := each(slices.Sorted(slices.Values(keys)), func(key string) expr {
		v := entry.get(key)
		return sum(text(fields.JSON(key)+":"), choose(isOfType(v, "string"), call("strings.quote", v), call("string", v)))
	})
	return sum(text(entryStep+"{"), list(pairs...).join(","), text("}"))
}
