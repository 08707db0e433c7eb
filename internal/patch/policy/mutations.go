package policy

import (
	"slices"
	"strconv"

	"kpatch.io/kpatch/internal/kube/object"
)

const (
	// maxAnnotationBytes is the server's limit for all annotations of an object. spareBytes leaves room for kpatch's other ones.
	maxAnnotationBytes, spareBytes = 256 << 10, 2 << 10

	reasonTooLarge   = "its memory would not fit in the object's annotations"
	reasonFailed     = "the server could not evaluate it for this object, which may be too large or of an unexpected shape"
	reasonController = "a controller created the object after the pin, and may have deleted it to get past a refusal"
)

// A check is a reason to lapse.
type check struct {
	fails  expr
	reason string
}

func firstFailure(otherwise expr, checks []check) expr {
	return firstOf(otherwise, each(checks, func(c check) branch { return branch{c.fails, text(gaveWay + escape(c.reason, textEscapes))} })...)
}

// mutations spells the whole policy.
func (c *compiler) mutations() []string {
	// Each change of structure may move what the next one looks for. Values move nothing, so one step sets them all.
	var steps [][]int
	var values []int
	for n, s := range c.slots {
		if s.kind == valueSlot {
			values = append(values, n)
		} else {
			steps = append(steps, []int{n})
		}
	}
	if len(values) > 0 {
		steps = append(steps, values)
	}
	observed := c.observe()
	all := []expr{c.begin(), c.noteWhatWasSent(observed)}
	for i, step := range steps {
		all = append(all, c.change(i, step))
	}
	all = append(all, c.verify(len(steps)), c.remember(observed))
	for _, step := range slices.Backward(steps) {
		all = append(all, c.takeOut(step))
	}
	return each(append(all, c.finish()), asJSONPatch)
}

// observe defines the list of all instances of all slots, each with the leaves of its value. They come in the order of their steps.
func (c *compiler) observe() expr {
	var structure, values []expr
	depth := 0
	for n, s := range c.slots {
		depth = max(depth, s.depth)
		if seen := c.define("slot", s.observe(n)); s.kind == valueSlot {
			values = append(values, seen)
		} else {
			structure = append(structure, seen)
		}
	}
	return c.define("observed", sum(append(structure, values...)...).mapped("seen", func(seen expr) expr {
		leaves := seen.get("value").mapped("v", func(v expr) expr { return encoded(v, text(""), depth) }).join("")
		return members{"seen": seen, "leaves": leaves}.expr()
	}))
}

// begin puts the memory in place. The stored one counts, since a replace drops it and a rollback brings back an old one.
func (c *compiler) begin() expr {
	kept, sent := choose(stored.is(null), text(""), c.on(stored, "")), c.get("")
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
	return sum(holder, c.missedDefaults(kept), list(
		c.set("", memory), c.set(progressNote, text(gaveWay+reasonFailed)),
		c.set(sentNote, text("")), c.set(positionsNote, text("")), c.set(replacedNote, call("string", sent.is(text("")))),
	))
}

func (c *compiler) state() expr { return c.memory.at(0).at(stateColumn) }

func (c *compiler) noteWhatWasSent(observed expr) expr {
	rows := observed.mapped("o", func(o expr) expr { return row(o.get("seen").get("id"), o.get("leaves")) })
	tooDeep := observed.exists("o", func(o expr) expr { return o.get("leaves").call("matches", text(`(^|\|)[^ |]* `+tooDeepLeaf)) })
	checks := slices.Concat([]check{{c.state().is(text(waiting)), reasonController}}, c.preconditions, []check{{tooDeep, reasonTooLarge}})
	return list(c.set(sentNote, sum(text("\n"), rows.join("\n"))), c.set(progressNote, firstFailure(text("0"), checks)))
}

func (c *compiler) isAtStep(i int) expr { return c.get(progressNote).is(text(strconv.Itoa(i))) }

// holdersFor creates the maps that some instances lack.
func holdersFor(instances expr) expr {
	return instances.filter("x", func(x expr) expr { return not(x.get(existsKey)) }).mapped("x", func(x expr) expr { return add(x.get(pathKey), emptyMap) })
}

// change is one step of the patch. It runs only if all before it have.
func (c *compiler) change(i int, step []int) expr {
	var holders, writes []expr
	for _, n := range step {
		s := c.slots[n]
		if s.write == nil {
			continue
		}
		due := c.define("due", s.in.all.filter("x", s.needsWrite))
		writes = append(writes, c.define("write", due.mapped("x", s.write)))
		if s.kind == valueSlot {
			holders = append(holders, holdersFor(due))
		}
		if s.position != nil {
			rows := due.mapped("x", func(x expr) expr { return sum(text("\n"), row(s.id(n, x), call("string", s.position(x)))) })
			writes = append(writes, list(c.set(positionsNote, sum(c.get(positionsNote), rows.join("")))))
		}
	}
	next := list(c.set(progressNote, text(strconv.Itoa(i+1))))
	return choose(c.isAtStep(i), sum(slices.Concat(holders, writes, []expr{next})...), emptyList)
}

// verify looks for a result that the server would refuse.
func (c *compiler) verify(steps int) expr {
	return choose(c.isAtStep(steps), list(c.set(progressNote, firstFailure(text(verified), c.validations()))), emptyList)
}

// remember writes the memory, also for a pin that gives way: its records then say what to take out.
func (c *compiler) remember(observed expr) expr {
	sent, positions := c.define("sent", tableOf(c.get(sentNote))), c.define("positions", tableOf(c.get(positionsNote)))
	held := c.state().is(text(holding))
	byHand := c.define("byHand", and(held, writer.in(texts(object.HandEditors...))))
	sentFor := func(o expr) expr { return lookUp(sent, o.get("seen").get("id")).index("?1").call("orValue", text("")) }
	records := c.define("records", observed.mapped("o", func(o expr) expr {
		id := o.get("seen").get("id")
		return let("earlier", lookUp(c.memory, id), func(earlier expr) expr {
			return let("sent", sentFor(o), func(sent expr) expr {
				position := lookUp(positions, id).index("?1").call("or", earlier.index("?"+number(positionColumn))).call("orValue", text("0"))
				return comparison{o.get("seen"), sent, o.get("leaves"), earlier, position, held, byHand, c.get(replacedNote).is(text("true"))}.record()
			})
		})
	}).filter("line", func(line expr) expr { return line.isNot(text("")) }).mapped("line", func(line expr) expr { return sum(text("\n"), line) }).join(""))

	overrode := and(byHand, observed.exists("o", func(o expr) expr { return not(sameLeaves(sentFor(o), o.get("leaves"))) }))
	edits := call("string", sum(call("int", c.memory.at(0).at(editsColumn)), choose(overrode, "1", "0")))
	progress := c.get(progressNote)
	first := firstOf(header(text(holding), edits, text("")),
		branch{c.state().is(text(waiting)), header(text(waiting), text("0"), text(reasonController))},
		branch{progress.call("startsWith", text(gaveWay)), header(text(lapsed), text("0"), progress.call("substring", "1"))},
		branch{progress.isNot(text(verified)), header(text(lapsed), text("0"), text(reasonFailed))},
		branch{number(maxAnnotationBytes - spareBytes).below(sum(c.otherBytes(), bytesIn(records))), header(text(lapsed), text("0"), text(reasonTooLarge))},
	)
	return choose(c.get(sentNote).is(text("")), emptyList, list(c.set("", sum(first, records)), remove(c.path(progressNote))))
}

func (c *compiler) isRemembered() expr { return c.get(progressNote).is(text("")) }

// takeOut undoes one step for a pin that has given way, whether this write or an earlier one made the change.
func (c *compiler) takeOut(step []int) expr {
	var holders, undos []expr
	for _, n := range step {
		s := c.slots[n]
		changes := c.define("changes", s.changes(n, c.memory))
		undos = append(undos, c.define("undo", s.undo(changes)))
		if s.kind == valueSlot {
			holders = append(holders, holdersFor(forChanges(changes, func(x, _ expr) expr { return x })))
		}
	}
	return choose(and(c.isRemembered(), c.state().isNot(text(holding))), sum(append(holders, undos...)...), emptyList)
}

// finish removes the notes, and the records of what has been taken out. Where the memory could not be written, the earlier records stay.
func (c *compiler) finish() expr {
	lines := c.get("").split("\n")
	failed := sum(list(header(text(lapsed), text("0"), text(reasonFailed))), lines.slice("1", lines.size())).join("\n")
	memory := firstOf(lines.at(0),
		branch{and(not(c.isRemembered()), c.state().isNot(text(waiting))), failed},
		branch{c.state().is(text(holding)), c.get("")},
	)
	return sum(
		choose(c.isRemembered(), emptyList, list(remove(c.path(progressNote)))),
		list(remove(c.path(sentNote)), remove(c.path(positionsNote)), remove(c.path(replacedNote)), let("memory", memory, func(memory expr) expr {
			size := sum(c.otherBytes(), number(len(c.key)), bytesIn(memory))
			return choose(number(maxAnnotationBytes).below(size), remove(c.path("")), c.set("", memory))
		})),
	)
}
