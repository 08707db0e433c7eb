package textedit

import (
	"maps"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
)

// Rewrite returns a document of YAML or JSON with another meaning, and with every byte that this leaves alone.
// It refuses a text that an edit would refuse.
func Rewrite(text string, wanted any) (string, error) {
	doc, err := parse(Directive{Format: YAML}, text)
	if err != nil {
		return "", err
	}
	splices, err := doc.rewrite(fields.Holding(wanted), nil)
	return spliced(text, splices), err
}

// rewriter gathers the splices that give a document another meaning.
type rewriter struct {
	formatter
	splices []splice
	err     error
}

// rewrite returns splices for the original text, after which it is known to mean what is wanted.
func (d *document) rewrite(wanted fields.Cell, g *guide) ([]splice, error) {
	firstChange := 0
	// What surrounds a block scalar can run into it. So if the neighbours' style does not give the right tree, a plainer one is tried.
	for _, plainStyle := range []bool{false, true} {
		w := rewriter{formatter: formatterFor(d, plainStyle)}
		w.rewriteRoot(wanted, g)
		if w.err != nil {
			return nil, w.err
		}
		w.splices = inOrder(w.splices)
		for _, splices := range w.endings() {
			if parsesAs(d.directive, spliced(d.original, splices), wanted) {
				return splices, nil
			}
		}
		if len(w.splices) > 0 {
			firstChange = w.splices[0].start
		}
	}
	return nil, errorf("cannot be edited at line %d of the string without changing what the rest means, as when an alias loses its anchor; edit it with $lines",
		d.lineOf(firstChange))
}

// endings returns the ways to fit the splices to an original text that has no last line break, best first.
// The break is added only if it must be, as after a block scalar whose value ends with one.
func (w *rewriter) endings() [][]splice {
	if w.text == w.original {
		return [][]splice{w.splices}
	}
	ended := append([]splice{{len(w.original), len(w.original), w.text[len(w.original):]}}, w.splices...)
	for i, s := range w.splices {
		if s.start <= len(w.original) && s.end > len(w.original) {
			ended[0].text = ""
		}
		ended[i+1].start, ended[i+1].end = min(s.start, len(w.original)), min(s.end, len(w.original))
	}
	open := unterminated(w.original, w.splices)
	return [][]splice{open, inOrder(append(w.stripLastBlockScalar(), open...)), inOrder(ended)}
}

// stripLastBlockScalar keeps a block scalar that ends the text, with no line break, from gaining one when something comes after it.
func (w *rewriter) stripLastBlockScalar() []splice {
	last := w.root
	for last != nil && last.isBlock() {
		last = last.entries[len(last.entries)-1].value
	}
	if last == nil || !last.isBlockScalar() {
		return nil
	}
	return []splice{{last.start, last.header, strings.NewReplacer("+", "", "-", "").Replace(w.text[last.start:last.header]) + "-"}}
}

func (w *rewriter) put(start, end int, text string) {
	w.splices = append(w.splices, splice{start, max(start, end), text})
}

func (w *rewriter) rewriteRoot(wanted fields.Cell, g *guide) {
	switch root := w.root; {
	case root == nil && w.isJSON:
		w.put(0, 0, w.flow(wanted.Value, nil, g))
	case root == nil:
		w.put(len(w.text), len(w.text), w.block(wanted.Value, nil, g, 0))
	case root.kind() != scalar && root.kind() == kindOf(wanted.Value):
		w.rewriteEntries(entry{value: root, start: -1}, wanted.Value, g)
	case !wanted.Present && root.isBlock():
		w.put(w.lineStart(root.start), w.nextLine(root.end), "")
	case !wanted.Present:
		w.put(root.start, root.end, "")
	case w.isJSON || !w.startsLine(root.start):
		w.put(root.start, root.end, w.flow(wanted.Value, nil, g))
	default:
		w.put(w.lineStart(root.start), root.end, withoutLineBreak(w.block(wanted.Value, nil, g, 0)))
	}
}

// rewriteValue gives an entry of parent another value.
func (w *rewriter) rewriteValue(parent *node, e entry, wanted any, g *guide) {
	old := e.value
	staysCollection := old.kind() != scalar && old.kind() == kindOf(wanted)
	switch {
	case fields.Equal(old.value, wanted):
	case old.alias:
		w.refuseAlias(old.start, "is an alias")
	case old.repeated:
		w.refuseAlias(e.start, "has an anchor that an alias repeats")
	case staysCollection && (len(old.entries) > 0 || parent.isFlow()):
		w.rewriteEntries(e, wanted, g)
	case w.editString(old, wanted):
	case parent.isFlow():
		w.setInFlow(parent, e, wanted, g)
	default:
		w.setInBlock(parent, e, wanted, g)
	}
}

func (w *rewriter) refuseAlias(at int, cause string) {
	if w.err == nil {
		w.err = errorf("cannot be edited through an alias: the value at line %d of the string %s; edit it with $lines", w.lineOf(at), cause)
	}
}

// item is an entry of a map or list as it is to be.
type item struct {
	// old is its index among the entries that are there, or -1 for a new one.
	old int
	// An entry of a list has no key.
	inList bool
	key    string
	value  any
	guide  *guide
}

// rewriteEntries changes the entries of the map or list that holder has. The root has a holder that starts at -1.
func (w *rewriter) rewriteEntries(holder entry, wanted any, g *guide) {
	n := holder.value
	var items []item
	if list, isList := wanted.([]any); isList {
		old, _ := n.value.([]any)
		for j, i := range align(old, list, g) {
			items = append(items, item{old: i, inList: true, value: list[j], guide: g})
		}
	} else {
		content, _ := wanted.(map[string]any)
		items = w.keyItems(n, content, g)
	}
	stays := make([]bool, len(n.entries))
	for _, it := range items {
		if it.old >= 0 {
			stays[it.old] = true
			w.rewriteValue(n, n.entries[it.old], it.value, it.guide)
		}
	}
	switch {
	case len(items) == len(n.entries) && !slices.Contains(stays, false):
	case n.isFlow() && len(n.entries) == 0:
		w.fillFlow(n, wanted, g)
	case n.isFlow():
		w.rewriteFlow(n, items, stays)
	default:
		w.rewriteBlock(holder, items, stays)
	}
}

// keyItems keeps a map's keys in their order, and puts new ones last.
func (w *rewriter) keyItems(n *node, wanted map[string]any, g *guide) []item {
	var items []item
	added := maps.Clone(wanted)
	inherited, _ := n.value.(map[string]any)
	inherited = maps.Clone(inherited)
	merging := n.start
	for i, e := range n.entries {
		if e.merges {
			items, merging = append(items, item{old: i, value: e.value.value}), e.start
			continue
		}
		if v, stays := wanted[e.name()]; stays {
			items = append(items, item{old: i, key: e.name(), value: v, guide: g.at(e.name())})
		}
		delete(added, e.name())
		delete(inherited, e.name())
	}
	for key := range inherited {
		if !fields.Holding(inherited).Key(key).Equal(fields.Holding(wanted).Key(key)) {
			w.refuseAlias(merging, "brings in a key that the patch changes")
		}
		delete(added, key)
	}
	return append(items, itemsOf(added, nil, g)...)
}
