package policy

import (
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kube/object"
)

const (
	// maxAnnotationBytes is the server's limit for all annotations of an object. spareBytes leaves room for kpatch's other ones.
	maxAnnotationBytes, spareBytes = 256 << 10, 2 << 10

	reasonTooLarge   = "its memory would not fit in the object's annotations"
	reasonFailed     = "the server could not evaluate it for this object, which may be too large or of an unexpected shape"
	reasonController = "a controller created the object after the pin, and may have deleted it to get past a refusal"
)

// A script spells what a policy does on each write, given the slots of its patch.
type script struct {
	notes
	*variables
	kind schema.GroupKind
	// memory is the table of the memory's rows.
	memory        expr
	slots         slots
	preconditions []check
}

// A check is a reason to lapse.
type check struct {
	fails  expr
	reason string
}

func firstFailure(otherwise expr, checks []check) expr {
	return firstOf(otherwise, each(checks, func(c check) branch { return branch{c.fails, text(gaveWay + escape(c.reason, textEscapes))} })...)
}

// mutations spells the whole policy.
func (sc script) mutations() []string {
	// Each change of structure may move what the next one looks for. Values move nothing, so one step sets them all.
	var steps [][]int
	var values []int
	for n, s := range sc.slots {
		if s.movesNothing() {
			values = append(values, n)
		} else {
			steps = append(steps, []int{n})
		}
	}
	if len(values) > 0 {
		steps = append(steps, values)
	}
	observed := sc.observe()
	all := []expr{sc.begin(), sc.noteWhatWasSent(observed)}
	for i, step := range steps {
		all = append(all, sc.change(i, step))
	}
	all = append(all, sc.verify(len(steps)), sc.remember(observed))
	for _, step := range slices.Backward(steps) {
		all = append(all, sc.takeOut(step))
	}
	return append(each(append(all, sc.finish()), asJSONPatch), keepManagerOrder())
}

// observe defines the list of all instances of all slots, each with the leaves of its value. They come in the order of their steps.
func (sc script) observe() expr {
	var structure, values []expr
	depth := 0
	for n, s := range sc.slots {
		depth = max(depth, s.depth)
		if seen := sc.define("slot", s.observe(n, sc.memory)); s.movesNothing() {
			values = append(values, seen)
		} else {
			structure = append(structure, seen)
		}
	}
	return sc.define("observed", sum(append(structure, values...)...).mapped("seen", func(seen expr) expr {
		leaves := seen.get("value").mapped("v", func(v expr) expr { return encoded(v, text(""), depth) }).join("")
		return members{"seen": seen, "leaves": leaves}.expr()
	}))
}

// begin puts the memory in place. The stored one counts, since a replace drops it and a rollback brings back an old one.
func (sc script) begin() expr {
	kept, sent := choose(stored.is(null), text(""), sc.on(stored, "")), sc.get("")
	hasController := incoming.getOr(emptyList, "metadata", "ownerReferences").exists("owner", func(owner expr) expr { return owner.getOr(no, "controller") })
	isWellFormed := func(memory expr) expr {
		return memory.call("matches", text(`^`+version+`\t[a-z]+\t\d+\t[^\t\n]*(\n[^\t\n]*\t\d+(\t[^\t\n]*){3})*$`))
	}
	memory := firstOf(text(Start),
		branch{and(isWellFormed(kept), writer.isNot(text(object.PendingManager))), kept},
		branch{and(stored.is(null), hasController), header(text(waiting), text("0"), text(reasonController))},
		branch{isWellFormed(sent), sent},
	)
	holder := choose(incoming.get("metadata").has("annotations"), emptyList, list(add(text("/metadata/annotations"), emptyMap)))
	return sum(holder, sc.missedDefaults(kept), sc.yields(), list(
		sc.set("", memory), sc.set(progressNote, text(gaveWay+reasonFailed)),
		sc.set(sentNote, text("")), sc.set(positionsNote, text("")), sc.set(replacedNote, call("string", sent.is(text("")))),
	))
}

// yields comes before anything is noted, so that the rest of the policy sees only what the owner means.
func (sc script) yields() expr {
	var all []expr
	for n, s := range sc.slots {
		if s.yield != nil {
			all = append(all, sc.define("yield", flattened(forChanges(s.changes(n, sc.memory), func(x, _ expr) expr { return s.yield(x) }))))
		}
	}
	return sum(all...)
}

func (sc script) state() expr { return sc.memory.at(0).at(stateColumn) }

func (sc script) noteWhatWasSent(observed expr) expr {
	rows := observed.mapped("o", func(o expr) expr { return row(o.get("seen").get("id"), o.get("leaves")) })
	tooDeep := observed.exists("o", func(o expr) expr { return o.get("leaves").call("matches", text(`(^|\|)[^ |]* `+tooDeepLeaf)) })
	checks := slices.Concat([]check{{sc.state().is(text(waiting)), reasonController}}, sc.preconditions, []check{{tooDeep, reasonTooLarge}})
	return list(sc.set(sentNote, sum(text("\n"), rows.join("\n"))), sc.set(progressNote, firstFailure(text("0"), checks)))
}

func (sc script) isAtStep(i int) expr { return sc.get(progressNote).is(text(strconv.Itoa(i))) }

// holdersFor creates the maps that some instances lack.
func holdersFor(instances expr) expr {
	return instances.filter("x", func(x expr) expr { return not(x.get(existsKey)) }).mapped("x", func(x expr) expr { return add(x.get(pathKey), emptyMap) })
}

// change is one step of the patch. It runs only if all before it have.
func (sc script) change(i int, step []int) expr {
	var holders, writes []expr
	for _, n := range step {
		s := sc.slots[n]
		if s.write == nil {
			continue
		}
		due := sc.define("due", s.in.all.filter("x", s.needsWrite))
		operations := due.mapped("x", s.write)
		if s.spared != nil {
			operations = flattened(operations)
		}
		writes = append(writes, sc.define("write", operations))
		if s.movesNothing() {
			holders = append(holders, holdersFor(due))
		}
		if s.position != nil {
			rows := due.mapped("x", func(x expr) expr { return sum(text("\n"), row(s.id(n, x), call("string", s.position(x)))) })
			writes = append(writes, list(sc.set(positionsNote, sum(sc.get(positionsNote), rows.join("")))))
		}
	}
	next := list(sc.set(progressNote, text(strconv.Itoa(i+1))))
	return choose(sc.isAtStep(i), sum(slices.Concat(holders, writes, []expr{next})...), emptyList)
}

// verify looks for a result that the server would refuse.
func (sc script) verify(steps int) expr {
	return choose(sc.isAtStep(steps), list(sc.set(progressNote, firstFailure(text(verified), sc.validations()))), emptyList)
}

// remember writes the memory, also for a pin that gives way: its records then say what to take out.
func (sc script) remember(observed expr) expr {
	sent, positions := sc.define("sent", tableOf(sc.get(sentNote))), sc.define("positions", tableOf(sc.get(positionsNote)))
	held := sc.state().is(text(holding))
	byHand := sc.define("byHand", and(held, writer.in(texts(object.HandEditors...))))
	sentFor := func(o expr) expr { return lookUp(sent, o.get("seen").get("id")).index("?1").call("orValue", text("")) }
	rewritten := sc.define("rewritten", choose(byHand, emptyList, sc.rewritten(observed, sentFor)))
	records := sc.define("records", observed.mapped("o", func(o expr) expr {
		id := o.get("seen").get("id")
		return let("earlier", lookUp(sc.memory, id), func(earlier expr) expr {
			return let("sent", sc.asMeant(sentFor(o), o.get("seen"), earlier, byHand), func(sent expr) expr {
				position := lookUp(positions, id).index("?1").call("or", earlier.index("?"+number(positionColumn))).call("orValue", text("0"))
				isRewritten := rewritten.exists("start", func(start expr) expr { return sum(id, text(stepSeparator)).call("contains", start) })
				return comparison{o.get("seen"), sent, o.get("leaves"), earlier, position, held, byHand, sc.get(replacedNote).is(text("true")), isRewritten}.record()
			})
		})
	}).filter("line", func(line expr) expr { return line.isNot(text("")) }).mapped("line", func(line expr) expr { return sum(text("\n"), line) }).join(""))

	overrode := and(byHand, observed.exists("o", func(o expr) expr { return not(sameLeaves(sentFor(o), o.get("leaves"))) }))
	edits := call("string", sum(call("int", sc.memory.at(0).at(editsColumn)), choose(overrode, "1", "0")))
	progress := sc.get(progressNote)
	first := firstOf(header(text(holding), edits, text("")),
		branch{sc.state().is(text(waiting)), header(text(waiting), text("0"), text(reasonController))},
		branch{progress.call("startsWith", text(gaveWay)), header(text(lapsed), text("0"), progress.call("substring", "1"))},
		branch{progress.isNot(text(verified)), header(text(lapsed), text("0"), text(reasonFailed))},
		branch{number(maxAnnotationBytes - spareBytes).below(sum(sc.otherBytes(), bytesIn(records))), header(text(lapsed), text("0"), text(reasonTooLarge))},
	)
	return choose(sc.get(sentNote).is(text("")), emptyList, list(sc.set("", sum(first, records)), remove(sc.path(progressNote))))
}

// rewritten lists the maps and entries that the pin has created, and in which the write differs from what the pin left there.
// Each is spelt as the start of the addresses beneath it.
func (sc script) rewritten(observed expr, sentFor func(o expr) expr) expr {
	idOf := func(o expr) expr { return o.get("seen").get("id") }
	differing := sc.define("differing", observed.filter("o", func(o expr) expr {
		left := lookUp(sc.memory, idOf(o)).index("?"+number(afterColumn)).call("orValue", o.get("leaves"))
		return let("sent", sentFor(o), func(sent expr) expr {
			return let("left", left, func(left expr) expr { return not(sameLeaves(sent, left)) })
		})
	}).mapped("o", idOf))
	return sc.memory.mapped("row", func(row expr) expr { return row.at(idColumn) }).
		filter("id", func(id expr) expr { return id.call("matches", text(`^\d+ `+string(createdSlot)+` `)) }).
		mapped("id", func(id expr) expr {
			return sum(text(" "), id.call("substring", id.call("indexOf", text(stepSeparator))), text(stepSeparator))
		}).
		filter("start", func(start expr) expr {
			return differing.exists("other", func(other expr) expr { return other.call("contains", start) })
		})
}

func (sc script) isRemembered() expr { return sc.get(progressNote).is(text("")) }

// takeOut undoes one step for a pin that has given way, whether this write or an earlier one made the change.
func (sc script) takeOut(step []int) expr {
	var holders, undos []expr
	for _, n := range step {
		s := sc.slots[n]
		changes := sc.define("changes", s.changes(n, sc.memory))
		undos = append(undos, sc.define("undo", s.undo(changes)))
		if s.movesNothing() {
			holders = append(holders, holdersFor(forChanges(changes, func(x, _ expr) expr { return x })))
		}
	}
	return choose(and(sc.isRemembered(), sc.state().isNot(text(holding))), sum(append(holders, undos...)...), emptyList)
}

// finish removes the notes, and the records of what has been taken out. Where the memory could not be written, the earlier records stay.
func (sc script) finish() expr {
	lines := sc.get("").split("\n")
	failed := sum(list(header(text(lapsed), text("0"), text(reasonFailed))), lines.slice("1", lines.size())).join("\n")
	memory := firstOf(lines.at(0),
		branch{and(not(sc.isRemembered()), sc.state().isNot(text(waiting))), failed},
		branch{sc.state().is(text(holding)), sc.get("")},
	)
	return sum(
		choose(sc.isRemembered(), emptyList, list(remove(sc.path(progressNote)))),
		list(remove(sc.path(sentNote)), remove(sc.path(positionsNote)), remove(sc.path(replacedNote)), let("memory", memory, func(memory expr) expr {
			size := sum(sc.otherBytes(), number(len(sc.key)), bytesIn(memory))
			return choose(number(maxAnnotationBytes).below(size), remove(sc.path("")), sc.set("", memory))
		})),
	)
}

// keepManagerOrder lets the server see that an overridden write has changed nothing. A client-side writer gets a new time in
// managedFields before admission. The server disregards that, but not the move of the entry to the end, which would make a new version.
func keepManagerOrder() string {
	sameBut := func(a, b, name expr, key string) expr {
		return and(a.size().is(b.size()), not(a.exists(name, func(k expr) expr {
			return and(k.isNot(text(key)), or(not(k.in(b)), a.index(k).isNot(b.index(k))))
		})))
	}
	now, before := entriesAt(incoming, "metadata", "managedFields"), entriesAt(stored, "metadata", "managedFields")
	placesOf := func(earlier expr) expr {
		return now.indexes("i", func(_, entry expr) expr { return sameBut(entry, earlier, "part", "time") })
	}
	lacksEntry := before.exists("earlier", func(earlier expr) expr { return placesOf(earlier).isEmpty() })
	isIdle := and(stored.isNot(null), writer.isNot(text(object.PendingManager)), now.size().is(before.size()), not(now.isEmpty()),
		sameBut(incoming, stored, "part", "metadata"), sameBut(incoming.get("metadata"), stored.get("metadata"), "part", "managedFields"), not(lacksEntry))

	// The entries are copied to the end in their earlier order, and then removed from the start.
	const path = "/metadata/managedFields/"
	copies := before.mapped("earlier", func(earlier expr) expr {
		return list(text("copy"), sum(text(path), call("string", placesOf(earlier).at(0))), text(path+"-"))
	})
	removals := before.mapped("earlier", func(expr) expr { return texts("remove", "", path+"0") })
	return string(choose(isIdle, sum(copies, removals), emptyList).call("map", "o", "JSONPatch{op: o[0], from: o[1], path: o[2]}"))
}
