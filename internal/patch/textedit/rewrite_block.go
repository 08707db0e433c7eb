package textedit

import (
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
)

// rewriteBlock adds and removes the lines of a map or list that is laid out by indentation.
func (w *rewriter) rewriteBlock(holder entry, items []item, stays []bool) {
	n := holder.value
	first := n.entries[0]
	column := w.column(first.start)
	// An entry that shares its line with a dash cannot go, or get one before it, without something taking its place there.
	ownsLine := w.startsLine(first.start)
	var leading strings.Builder
	at := -1
	for _, it := range items {
		switch {
		case it.old >= 0:
			// New entries take the place of those that go after this one.
			last := it.old
			for last+1 < len(stays) && !stays[last+1] {
				last++
			}
			at = w.entryEnd(n.entries[last], column)
		case at < 0:
			leading.WriteString(w.blockEntry(it, n, column))
		default:
			w.put(at, at, w.blockEntry(it, n, column))
		}
	}
	for i, e := range n.entries {
		if !stays[i] && (i > 0 || ownsLine) {
			w.put(w.lineStart(e.start), w.removalEnd(e, column), "")
		}
	}
	lead := leading.String()
	if len(items) == 0 {
		lead = w.block(n.kind().empty(), nil, nil, column)
	}
	switch {
	case len(items) == 0 && holder.start >= 0 && ownsLine:
		w.put(holder.open, holder.open, " "+strings.TrimSpace(lead))
	case ownsLine:
		w.put(w.lineStart(first.start), w.lineStart(first.start), lead)
	case !stays[0] && lead != "":
		w.put(first.start, w.removalEnd(first, column), lead[column:])
	case lead != "":
		w.put(first.start, first.start, lead[column:]+strings.Repeat(" ", column))
	case !stays[0]:
		w.pullUp(n, slices.Index(stays, true), column)
	}
}

// pullUp removes the entry that stands beside a dash. The first that stays takes its place, unless a comment lies between.
func (w *rewriter) pullUp(n *node, next, column int) {
	first := n.entries[0]
	for i, e := range n.entries[:next] {
		if w.removalEnd(e, column) != w.lineStart(n.entries[i+1].start) {
			w.put(len(strings.TrimRight(w.text[:first.start], " ")), w.removalEnd(first, column), w.eol)
			return
		}
	}
	w.put(first.start, n.entries[next].start, "")
}

// entryEnd returns where the line after an entry starts. Comments that are indented beneath the entry belong to it.
func (w *rewriter) entryEnd(e entry, column int) int {
	end := w.nextLine(max(e.value.end, e.open))
	for at := end; at < len(w.text); at = w.nextLine(at) {
		text := w.text[at:w.lineEnd(at)]
		margin := len(marginOf(text))
		if margin == len(text) {
			continue
		}
		if text[margin] != '#' || margin <= column {
			break
		}
		end = w.nextLine(at)
	}
	return end
}

// removalEnd is entryEnd for an entry that goes. In the plain style the blank lines after it go too, as a block scalar above could take them in.
func (w *rewriter) removalEnd(e entry, column int) int {
	end := w.entryEnd(e, column)
	for w.plainStyle && end < len(w.text) && strings.TrimSpace(w.text[end:w.nextLine(end)]) == "" {
		end = w.nextLine(end)
	}
	return end
}

// setInBlock replaces the whole value of an entry. A comment beside the key stays where it is.
func (w *rewriter) setInBlock(parent *node, e entry, wanted any, g *guide) {
	old, model := e.value, e.value
	if old.kind() != kindOf(wanted) || fields.IsEmpty(old.value) {
		model = parent.modelFor("", wanted)
	} else if old.kind() == scalar {
		model = old.asStyle()
	}
	head, body := w.blockValue(wanted, model, g, w.column(e.start), e.key == nil)
	headEnd := old.end
	switch {
	case old.isBlockScalar():
		headEnd = old.header
	case old.isBlock():
		headEnd = e.open
	}
	switch {
	case head == "":
		w.put(e.open, headEnd, "")
	case old.start < headEnd && (body == "" || old.start < w.nextLine(e.open)):
		w.put(old.start, headEnd, head)
	default:
		w.put(e.open, headEnd, " "+head)
	}
	w.put(w.nextLine(headEnd), w.nextLine(max(old.end, headEnd)), body)
}
