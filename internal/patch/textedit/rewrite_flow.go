package textedit

import (
	"slices"
	"strings"
)

// rewriteFlow adds and removes the entries of a map or list that stands between brackets, as all of JSON's do.
func (w *rewriter) rewriteFlow(n *node, items []item, stays []bool) {
	switch {
	case w.hasLinePerEntry(n) && len(items) > 0:
		w.rewriteFlowLines(n, items, stays)
	case len(items) == 0 && w.hasNoOuterComment(n):
		w.put(n.start+1, n.end-1, "")
	default:
		w.rewriteFlowInline(n, items, stays)
	}
}

// hasNoOuterComment reports whether no comment stands before the first entry or after the last.
func (w *rewriter) hasNoOuterComment(n *node) bool {
	return strings.Trim(w.text[n.start+1:n.entries[0].start]+w.text[n.entries[len(n.entries)-1].value.end:n.end-1], " \t\r\n,") == ""
}

// fillFlow gives an empty map or list its first entries.
func (w *rewriter) fillFlow(n *node, wanted any, g *guide) {
	text := w.flow(wanted, nil, g)
	if w.indentation != "" {
		text = w.spread(wanted, nil, g, w.marginAt(n.start))
	}
	if strings.TrimSpace(w.text[n.start+1:n.end-1]) == "" {
		w.put(n.start, n.end, text)
	} else {
		w.put(n.start+1, n.start+1, text[1:len(text)-1])
	}
}

func (d *document) marginAt(at int) string { return marginOf(d.text[d.lineStart(at):]) }

// hasLinePerEntry reports whether each entry starts a line, as the closing bracket does, and has its comma on its own last line.
func (d *document) hasLinePerEntry(n *node) bool {
	return d.startsLine(n.end-1) && !slices.ContainsFunc(n.entries, func(e entry) bool {
		comma, _ := d.after(",", e.value.end)
		return !d.startsLine(e.start) || strings.Contains(d.text[e.value.end:comma], "\n")
	})
}

func (w *rewriter) rewriteFlowLines(n *node, items []item, stays []bool) {
	_, endsWithComma := w.after(",", n.entries[len(n.entries)-1].value.end)
	margin, at := w.marginAt(n.entries[0].start), w.lineStart(n.entries[0].start)
	for i, it := range items {
		needsComma := i < len(items)-1 || endsWithComma
		if it.old < 0 {
			w.put(at, at, margin+w.flowEntry(it, n, margin)+strings.Repeat(",", oneIf(needsComma))+w.eol)
			continue
		}
		e := n.entries[it.old]
		comma, hasComma := w.after(",", e.value.end)
		if needsComma && !hasComma {
			w.put(e.value.end, e.value.end, ",")
		} else if hasComma && !needsComma {
			w.put(comma-1, comma, "")
		}
		margin, at = w.marginAt(e.start), w.nextLine(comma)
	}
	for i, e := range n.entries {
		if !stays[i] {
			w.put(w.lineStart(e.start), w.nextLine(e.value.end), "")
		}
	}
}

// rewriteFlowInline treats a comma as part of the entry after it or, before the first entry that stays, of the entry before it.
func (w *rewriter) rewriteFlowInline(n *node, items []item, stays []bool) {
	separator := w.separatorIn(n)
	var leading []string
	at := -1
	for _, it := range items {
		switch {
		case it.old >= 0:
			at = n.entries[it.old].value.end
		case at < 0:
			leading = append(leading, w.flowEntry(it, n, ""))
		default:
			w.put(at, at, separator+w.flowEntry(it, n, ""))
		}
	}
	first := slices.Index(stays, true)
	if first < 0 {
		end := n.entries[len(n.entries)-1].value.end
		if len(items) == 0 {
			end, _ = w.after(",", end)
		}
		w.put(n.entries[0].start, end, strings.Join(leading, separator))
		return
	}
	w.put(n.entries[0].start, n.entries[first].start, strings.Join(append(leading, ""), separator))
	for i := first + 1; i < len(n.entries); i++ {
		if !stays[i] {
			w.put(n.entries[i-1].value.end, n.entries[i].value.end, "")
		}
	}
}

// setInFlow replaces the whole value of an entry.
func (w *rewriter) setInFlow(parent *node, e entry, wanted any, g *guide) {
	model := e.value.asStyle()
	if kindOf(wanted) != scalar {
		model = parent.modelFor("", wanted)
	}
	text := w.flow(wanted, model, g)
	if kindOf(wanted) != scalar && w.indentation != "" && w.startsLine(e.start) {
		text = w.spread(wanted, model, g, w.marginAt(e.start))
	}
	switch {
	case e.value.start < e.value.end:
	case e.key != nil && e.open == e.key.end:
		text = ": " + text
	default:
		text = " " + text
	}
	w.put(e.value.start, e.value.end, text)
}
