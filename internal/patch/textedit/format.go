package textedit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"kpatch.io/kpatch/internal/kube/fields"
)

// formatter writes new values in the style of a document. Where it is given a model, which is a neighbour of the new value
// and may be nil, the model's style wins.
type formatter struct {
	*document
	eol string
	// plainStyle rules out block scalars, into which the text around them can run.
	plainStyle bool
	// mapIndent and listIndent are how far a block map and a block list stand in from their key.
	mapIndent, listIndent int
	// indentation is one level of JSON that is spread over lines, and otherwise empty.
	indentation string
	// colon and comma are spelt with the spaces that go with them between brackets.
	colon, comma string
}

func formatterFor(d *document, plainStyle bool) formatter {
	f := formatter{document: d, eol: lineBreak(d.text), plainStyle: plainStyle, colon: ": ", comma: ", "}
	if d.isJSON {
		f.learnJSON()
		return f
	}
	f.mapIndent = max(d.indentOf(mapping, 2), 1)
	f.listIndent = max(d.indentOf(sequence, f.mapIndent), 0)
	return f
}

// indentOf returns how far the first block map or block list stands in from its key.
func (d *document) indentOf(k kind, otherwise int) int {
	if e, found := d.root.first(func(e entry) bool { return e.key != nil && e.value.isBlock() && e.value.kind() == k }); found {
		return d.column(e.value.start) - d.column(e.start)
	}
	return otherwise
}

func (f *formatter) learnJSON() {
	f.colon, f.comma = ":", ","
	if e, found := f.root.first(func(e entry) bool { return e.key != nil }); found {
		if gap := f.text[e.key.end:e.value.start]; strings.Trim(gap, " ") == ":" {
			f.colon = gap
		}
	}
	if f.root != nil && len(f.root.entries) > 0 && f.startsLine(f.root.entries[0].start) {
		f.indentation = strings.TrimPrefix(f.marginAt(f.root.entries[0].start), f.marginAt(f.root.start))
	}
	if strings.HasSuffix(f.colon, " ") || f.indentation != "" {
		f.comma = ", "
	}
}

// first returns the first entry at any depth that passes a test.
func (n *node) first(test func(entry) bool) (entry, bool) {
	if n != nil {
		for _, e := range n.entries {
			if test(e) {
				return e, true
			}
			if inner, found := e.value.first(test); found {
				return inner, true
			}
		}
	}
	return entry{}, false
}

// modelFor picks the entry of n that a new value should look like: the one with its key, or else the last of its kind.
func (n *node) modelFor(key string, v any) *node {
	if n == nil {
		return nil
	}
	_, isString := v.(string)
	var model *node
	for _, e := range slices.Backward(n.entries[max(len(n.entries)-modelsTried, 0):]) {
		_, alsoString := e.value.value.(string)
		if e.value.kind() != kindOf(v) || alsoString != isString || e.value.alias || fields.IsEmpty(e.value.value) {
			continue
		}
		if e.key != nil && e.name() == key {
			return e.value
		}
		model = cmp.Or(model, e.value)
	}
	return model
}

// A model is one of the last entries, so that adding many to a long map or list takes linear time.
const modelsTried = 50

// asStyle returns a model with only the style of a scalar, so that its replacement gets the same quotes even if it needs none.
func (n *node) asStyle() *node { return &node{value: "a", style: n.style} }

// keyOrder sorts the keys of a new map: as the model has them, then those that identify it, then by name.
func keyOrder(content map[string]any, model *node, g *guide) []string {
	var known []string
	if model != nil && model.kind() == mapping {
		for _, e := range model.entries[:min(len(model.entries), modelsTried)] {
			known = append(known, e.name())
		}
	}
	known = append(known, g.keyFields()...)
	rank := func(key string) int {
		if i := slices.Index(known, key); i >= 0 {
			return i
		}
		return len(known)
	}
	return slices.SortedFunc(maps.Keys(content), func(a, b string) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b)) })
}

// itemsOf returns the entries of a new map or list.
func itemsOf(v any, model *node, g *guide) []item {
	var items []item
	switch v := v.(type) {
	case map[string]any:
		for _, key := range keyOrder(v, model, g) {
			items = append(items, item{old: -1, key: key, value: v[key], guide: g.at(key)})
		}
	case []any:
		for _, entry := range v {
			items = append(items, item{old: -1, inList: true, value: entry, guide: g})
		}
	}
	return items
}

// key spells the key of a new entry as its siblings have theirs.
func (f formatter) key(it item, siblings *node, inFlow bool) string {
	if it.guide != nil && it.guide.hasPlainKey && !f.isJSON {
		return it.key
	}
	var model *node
	if siblings != nil && siblings.kind() == mapping && len(siblings.entries) > 0 {
		model = siblings.entries[len(siblings.entries)-1].key
	}
	return f.quotedOrPlain(it.key, model, inFlow)
}

// block spells a whole value as lines that start at a column.
func (f formatter) block(v any, model *node, g *guide, column int) string {
	if kindOf(v) == scalar || fields.IsEmpty(v) {
		return strings.Repeat(" ", column) + f.flow(v, model, g) + f.eol
	}
	var lines strings.Builder
	for _, it := range itemsOf(v, model, g) {
		lines.WriteString(f.blockEntry(it, model, column))
	}
	return lines.String()
}

// blockEntry spells the lines of one entry of a map or list.
func (f formatter) blockEntry(it item, siblings *node, column int) string {
	model := siblings.modelFor(it.key, it.value)
	head, body := f.blockValue(it.value, model, it.guide, column, it.inList)
	mark := "-"
	if !it.inList {
		mark = f.key(it, siblings, false) + ":"
	}
	if head == "" && it.inList {
		return strings.Repeat(" ", column) + mark + body[column+len(mark):]
	}
	return strings.Repeat(" ", column) + strings.TrimSuffix(mark+" "+head, " ") + f.eol + body
}

// blockValue spells the value of an entry that starts at a column: head stands beside the key or dash, and body is the lines below.
func (f formatter) blockValue(v any, model *node, g *guide, column int, inList bool) (head, body string) {
	text, _ := v.(string)
	switch {
	case f.prefersBlock(text, model):
		head = "|"
		if !strings.HasSuffix(text, "\n") {
			head = "|-"
		}
		return head, f.literalLines(text, column+max(f.mapIndent, 2))
	case kindOf(v) == scalar:
		return f.scalar(v, model, g, false), ""
	case fields.IsEmpty(v), model != nil && model.isFlow() && fitsOneLineLike(v, model):
		return f.flow(v, model, g), ""
	case inList:
		return "", f.block(v, model, g, column+f.dashWidth(model))
	case kindOf(v) == sequence:
		return "", f.block(v, model, g, column+f.listIndent)
	}
	return "", f.block(v, model, g, column+f.mapIndent)
}

// fitsOneLineLike reports whether a new value may be written on one line as its model is. One with maps inside needs a model that nests too.
func fitsOneLineLike(v any, model *node) bool {
	hasMap := slices.ContainsFunc(itemsOf(v, nil, nil), func(it item) bool { return kindOf(it.value) == mapping })
	return !hasMap || slices.ContainsFunc(model.entries, func(e entry) bool { return e.value.kind() != scalar })
}

// dashWidth returns how far the keys of a list entry stand in from its dash.
func (f formatter) dashWidth(model *node) int {
	if model != nil && model.isBlock() {
		if before := strings.TrimRight(f.text[:model.start], " "); strings.HasSuffix(before, "-") {
			return max(model.start-len(before)+len("-"), len("- "))
		}
	}
	return len("- ")
}

// prefersBlock reports whether a string is best written as a block scalar.
func (f formatter) prefersBlock(text string, model *node) bool {
	keepsQuotes := model != nil && model.style&yaml.DoubleQuotedStyle != 0
	return !f.plainStyle && !keepsQuotes && strings.Contains(text, "\n") && !strings.HasSuffix(text, "\n\n") && fitsBlock(text)
}

// literalLines spells the lines of a block scalar, and ends the last one too.
func (f formatter) literalLines(text string, margin int) string {
	var lines strings.Builder
	for line := range strings.Lines(text) {
		if line != "\n" {
			lines.WriteString(strings.Repeat(" ", max(margin, 0)) + strings.TrimSuffix(line, "\n"))
		}
		lines.WriteString(f.eol)
	}
	return lines.String()
}

// inBrackets puts the spelt entries of a map or list between its brackets.
func inBrackets(k kind, entries string) string {
	if k == mapping {
		return "{" + entries + "}"
	}
	return "[" + entries + "]"
}

// flow spells a value on one line.
func (f formatter) flow(v any, model *node, g *guide) string {
	if kindOf(v) == scalar {
		return f.scalar(v, model, g, true)
	}
	var parts []string
	for _, it := range itemsOf(v, model, g) {
		parts = append(parts, f.flowEntry(it, model, ""))
	}
	padding := ""
	if len(parts) > 0 && model != nil && model.isFlow() && len(model.entries) > 0 && f.text[model.start:model.entries[0].start] == "{ " {
		padding = " "
	}
	return inBrackets(kindOf(v), padding+strings.Join(parts, f.comma)+padding)
}

// spread spells a value of JSON with each entry on a line of its own, unless its model has them on one.
func (f formatter) spread(v any, model *node, g *guide, margin string) string {
	if kindOf(v) == scalar || fields.IsEmpty(v) || model != nil && len(model.entries) > 0 && !f.startsLine(model.entries[0].start) && fitsOneLineLike(v, model) {
		return f.flow(v, model, g)
	}
	var lines []string
	inner := margin + f.indentation
	for _, it := range itemsOf(v, model, g) {
		lines = append(lines, f.eol+inner+f.flowEntry(it, model, inner))
	}
	return inBrackets(kindOf(v), strings.Join(lines, ",")+f.eol+margin)
}

// flowEntry spells a new entry of a map or list between brackets. margin is empty unless the entry starts a line.
func (f formatter) flowEntry(it item, siblings *node, margin string) string {
	key, model := "", siblings.modelFor(it.key, it.value)
	if !it.inList {
		key = f.key(it, siblings, true) + f.colon
	}
	if margin != "" && f.indentation != "" {
		return key + f.spread(it.value, model, it.guide, margin)
	}
	return key + f.flow(it.value, model, it.guide)
}

// separatorIn returns the comma, with its spaces, that stands between the last two entries of a map or list.
func (f formatter) separatorIn(n *node) string {
	if last := len(n.entries) - 1; last > 0 {
		if gap := f.text[n.entries[last-1].value.end:n.entries[last].start]; strings.TrimSpace(gap) == "," {
			return gap
		}
	}
	return f.comma
}
