package policy

// A run is some neighbouring words of a command line, or lines of a string, that a pin changes together.
// Its functions take the list of all words or lines. A span is a list of a start and an end.
type run struct {
	// spans finds the run, as the owner or as the pin has it. The first span counts.
	spans func(all expr) expr
	// replacement is what stands in the place of a span. Without it, what is there stays.
	replacement func(all, span expr) expr
	// insertion is added at a position where there is no span. Without it, nothing is.
	insertion, position func(all expr) expr
}

func spanOf(start expr, length int) expr { return list(start, sum(start, number(length))) }

func spansAt(starts expr, length int) expr {
	return starts.mapped("start", func(start expr) expr { return spanOf(start, length) })
}

func atEnd(all expr) expr { return all.size() }

func always(entries ...string) func(expr) expr { return func(expr) expr { return texts(entries...) } }

func nothing(_, _ expr) expr { return emptyList }

// copiesOf lists where some strings stand in a row, once each of all has been through a function.
func copiesOf(all expr, wanted []string, normal func(expr) expr) expr {
	return all.indexes("i", func(i, first expr) expr {
		starts := normal(first).is(text(wanted[0]))
		if len(wanted) == 1 {
			return starts
		}
		differs := func(k, one expr) expr { return normal(all.index(sum(i, k))).isNot(one) }
		return and(starts, sum(i, number(len(wanted)-1)).below(all.size()), texts(wanted...).indexes("k", differs).isEmpty())
	})
}

func asItIs(e expr) expr { return e }

// entriesOf gives the words or lines of an instance.
func entriesOf(kind slotKind, x expr) expr {
	v := x.get(valueKey)
	if kind == wordsSlot {
		return v
	}
	return let("parts", v.split("\n"), func(parts expr) expr {
		return choose(isTerminated(v), parts.slice("0", parts.size().minus("1")), parts)
	})
}

func isTerminated(s expr) expr { return or(s.is(text("")), s.call("endsWith", text("\n"))) }

// writeEntries is the reverse of entriesOf.
func writeEntries(kind slotKind, x, entries expr) expr {
	if kind == wordsSlot {
		return add(x.get(pathKey), entries)
	}
	return add(x.get(pathKey), let("lines", entries, func(lines expr) expr {
		return sum(lines.join("\n"), choose(and(isTerminated(x.get(valueKey)), not(lines.isEmpty())), text("\n"), text("")))
	}))
}

// requireOf makes the pin lapse if a test of the words or lines fails in some instance.
func (c *compiler) requireOf(kind slotKind, p place, fails func(all expr) expr, reason string) {
	c.require(p.all.exists("x", func(x expr) expr { return let("all", entriesOf(kind, x), fails) }), reason)
}

func (r run) isAmbiguous(all expr) expr { return number(1).below(r.spans(all).size()) }

func (r run) isGone(all expr) expr { return r.spans(all).isEmpty() }

func (r run) slot(kind slotKind, p place) slot {
	with := func(x expr, found func(all, span expr) expr, missing func(all expr) expr) expr {
		return let("all", entriesOf(kind, x), func(all expr) expr {
			return let("spans", r.spans(all), func(spans expr) expr { return choose(spans.isEmpty(), missing(all), found(all, spans.at(0))) })
		})
	}
	fixed := func(e expr) func(expr) expr { return func(expr) expr { return e } }
	content := func(all, span expr) expr { return all.slice(span.at(0), span.at(1)) }
	overrides, inserts := r.replacement != nil, r.insertion != nil
	if !overrides {
		r.replacement = content
	}
	if !inserts {
		r.insertion, r.position = always(), atEnd
	}
	return slot{
		kind: kind, depth: 1, in: p, overrides: overrides, hasNoDefault: true,
		read: func(x expr) expr {
			return with(x, func(all, span expr) expr { return list(content(all, span)) }, fixed(emptyList))
		},
		needsWrite: func(x expr) expr {
			return with(x, func(all, span expr) expr { return r.replacement(all, span).isNot(content(all, span)) }, fixed(boolean(inserts)))
		},
		write: func(x expr) expr {
			return writeEntries(kind, x, with(x,
				func(all, span expr) expr { return all.spliced(span.at(0), span.at(1), r.replacement(all, span)) },
				func(all expr) expr {
					return let("at", r.position(all), func(at expr) expr { return all.spliced(at, at, r.insertion(all)) })
				}))
		},
		position: func(x expr) expr { return with(x, func(_, span expr) expr { return span.at(0) }, r.position) },
		undo: func(changes expr) expr {
			return forChanges(changes, func(x, record expr) expr {
				before := stringsOf(record.at(beforeColumn))
				return writeEntries(kind, x, with(x,
					func(all, span expr) expr { return all.spliced(span.at(0), span.at(1), before) },
					func(all expr) expr {
						return let("at", positionIn(all, record), func(at expr) expr { return all.spliced(at, at, before) })
					}))
			})
		},
	}
}
