package textedit

import (
	"encoding/json"
	"maps"
	"strings"
	"sync/atomic"

	"go.yaml.in/yaml/v3"

	"kpatch.io/kpatch/internal/kube/fields"
)

// maxValues bounds a tree with its aliases expanded. No text that fits in an object has as many without them.
const maxValues = 2_000_000

type kind int

const (
	scalar kind = iota
	mapping
	sequence
)

func kindOf(v any) kind {
	switch v.(type) {
	case map[string]any:
		return mapping
	case []any:
		return sequence
	}
	return scalar
}

func (k kind) String() string { return [...]string{"a single value", "a map", "a list"}[k] }

func (k kind) empty() any { return [...]any{nil, map[string]any{}, []any{}}[k] }

// document is YAML or JSON, with the place of each value.
type document struct {
	// directive is what the text is read for, and exact has its exactNumbers.
	directive Directive
	exact     map[string]bool
	// original is the text as it was given. In YAML, text is that with its last line ended.
	original, text string
	isJSON         bool
	// root is nil in a text that has no value.
	root *node
}

// node is the layout of one node of the parser: where it stands in the text, and how it is written.
type node struct {
	value any
	// start and end are offsets. start lies after an anchor, and after the tag of a map or list.
	start, end int
	// style says how it is written. All of JSON is in flow style, or in double quotes.
	style   yaml.Style
	entries []entry
	// header is where the first line of a block scalar ends, without its comment, and margin is the indentation of the others.
	header, margin int
	// alias is set for a value that repeats another, and repeated for that other.
	alias, repeated bool
	// size counts its values, with aliases expanded.
	size int
}

// entry is a key with its value, or a value in a list.
type entry struct {
	// key is nil in a list.
	key, value *node
	// start is where its key or dash is, and open is where the colon or dash ends, or the value's anchor after that.
	start, open int
	// merges is set for <<, which brings in the keys of other maps.
	merges bool
}

func (e entry) name() string {
	name, _ := e.key.value.(string)
	return name
}

func (n *node) kind() kind { return kindOf(n.value) }

func (n *node) isFlow() bool { return n.style&yaml.FlowStyle != 0 }

func (n *node) isBlockScalar() bool { return n.style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 }

// isBlock reports whether n is a map or list that is laid out by indentation.
func (n *node) isBlock() bool { return len(n.entries) > 0 && !n.isFlow() }

// recent holds the last two documents that were read. Parsing is most of the cost of an edit, and the texts before and after
// one are asked for again at once: to check that it holds, and to make the next edit. A document never changes once it is read.
var recent [2]atomic.Pointer[document]

// parse reads a text. JSON stays JSON, even where the directive says YAML.
func parse(directive Directive, text string) (*document, error) {
	doc := &document{directive: directive, exact: directive.exactNumbers(), original: text, text: text}
	for i := range recent {
		if known := recent[i].Load(); known != nil && known.original == text && known.directive.Format == directive.Format && maps.Equal(known.exact, doc.exact) {
			return known, nil
		}
	}
	visible := strings.TrimSpace(text)
	looksLikeJSON := strings.HasPrefix(visible, "{") || strings.HasPrefix(visible, "[")
	doc.isJSON = directive.Format == JSON || looksLikeJSON && json.Valid([]byte(text))
	if !doc.isJSON {
		doc.text = terminated(text)
	}
	if err := doc.read(); err != nil {
		return nil, err
	}
	recent[1].Store(recent[0].Swap(doc))
	return doc, nil
}

// tree returns what the document means. A null counts as no value.
func (d *document) tree() fields.Cell {
	if d.root == nil || d.root.value == nil {
		return fields.Cell{}
	}
	return fields.Holding(d.root.value)
}

// collect gives a map or list the value that its entries make.
func (d *document) collect(n *node, k kind) error {
	var list []any
	var content map[string]any
	if k == sequence {
		list = make([]any, 0, len(n.entries))
	} else {
		content = make(map[string]any, len(n.entries))
	}
	for _, e := range n.entries {
		n.size += e.value.size
		if n.size > maxValues {
			return errorf("has aliases that expand to more than %d values, at line %d of the string; set the whole value instead", maxValues, d.lineOf(e.start))
		}
		switch {
		case k == sequence:
			list = append(list, e.value.value)
		case e.merges:
		case fields.Holding(content).Key(e.name()).Present:
			return errorf("has the key %q twice in one map, at line %d of the string; remove one, or edit it with $lines", clipped(e.name()), d.lineOf(e.start))
		default:
			content[e.name()] = e.value.value
		}
	}
	if k == sequence {
		n.value = list
		return nil
	}
	for _, e := range n.entries {
		if e.merges {
			inherit(content, e.value.value)
		}
	}
	n.value = content
	return nil
}

// inherit adds the keys that a map does not have itself, from a map or a list of maps.
func inherit(content map[string]any, from any) {
	switch from := from.(type) {
	case []any:
		for _, one := range from {
			inherit(content, one)
		}
	case map[string]any:
		for key, v := range from {
			if _, own := content[key]; !own {
				content[key] = v
			}
		}
	}
}

func (d *document) lineOf(at int) int { return 1 + strings.Count(d.text[:min(at, len(d.text))], "\n") }

func (d *document) lineStart(at int) int { return strings.LastIndexByte(d.text[:at], '\n') + 1 }

// nextLine returns where the line after the one with this offset starts.
func (d *document) nextLine(at int) int {
	if i := strings.IndexByte(d.text[at:], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(d.text)
}

// lineEnd returns where the line with this offset ends, before its line break.
func (d *document) lineEnd(at int) int { return at + len(withoutLineBreak(d.text[at:d.nextLine(at)])) }

func (d *document) column(at int) int { return at - d.lineStart(at) }

// startsLine reports whether only indentation stands before an offset.
func (d *document) startsLine(at int) bool {
	before := strings.TrimRight(d.text[:at], " \t")
	return before == "" || strings.HasSuffix(before, "\n")
}

// skipBlank passes over spaces, line breaks and comments, from a place between two tokens.
func (d *document) skipBlank(at int) int {
	for at < len(d.text) {
		switch rest := d.text[at:]; {
		case strings.IndexByte(" \t\r\n", rest[0]) >= 0:
			at++
		case rest[0] == '#', d.isJSON && strings.HasPrefix(rest, "//"):
			at = d.nextLine(at)
		case d.isJSON && strings.HasPrefix(rest, "/*"):
			at += len("/*") + strings.Index(rest[len("/*"):], "*/") + len("*/")
		default:
			return at
		}
	}
	return at
}

// after returns where a mark ends, if that is what comes next from an offset.
func (d *document) after(mark string, from int) (int, bool) {
	if at := d.skipBlank(from); strings.HasPrefix(d.text[at:], mark) {
		return at + len(mark), true
	}
	return from, false
}
