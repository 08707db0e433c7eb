package textedit

import (
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"kpatch.io/kpatch/internal/yamldoc"
)

// reader finds where the values of a parsed text start and end. The parser gives only the start, as a line and a column.
type reader struct {
	*document
	// line and column, both from 1, are those of the offset at. Values come in the order of the text, so it only moves on.
	line, column, at int
	anchored         map[*yaml.Node]*node
}

// read gives a document its root.
func (d *document) read() error {
	parse, language := yamldoc.ParseYAML, "YAML"
	if d.isJSON {
		parse, language = yamldoc.ParseJSON, "JSON"
	}
	if d.isJSON && strings.TrimSpace(d.text) == "" {
		return nil
	}
	// The parser gets the text as it is, since a block scalar at its end has a last line break only if the text does.
	documents, fault := parse(d.original)
	r := reader{document: d, line: 1, column: 1, anchored: map[*yaml.Node]*node{}}
	for _, parsed := range documents {
		var err error
		switch {
		case isLeftOut(parsed.Content[0]):
			// A --- with nothing after it starts no document that counts.
		case d.root != nil:
			err = errorf("holds several YAML documents, of which the second starts at line %d of the string; edit it with $lines", parsed.Line)
		default:
			d.root, _, err = r.readValue(parsed.Content[0], 0, 0)
		}
		if err != nil {
			return err
		}
	}
	if fault != nil {
		return unreadable(language, fault)
	}
	return nil
}

// unreadable is the error for a text that its parser refuses.
func unreadable(language string, cause *yamldoc.SyntaxError) error {
	fault := errorf("is not valid %s; mend the text, or edit it with $lines", language)
	if cause.Line > 0 {
		fault = errorf("is not valid %s, near line %d of the string; mend the text, or edit it with $lines", language, cause.Line)
	}
	fault.Evidence = clipped(cause.Reason)
	return fault
}

// isLeftOut reports whether a value is the null of a key or dash with nothing after it.
func isLeftOut(y *yaml.Node) bool {
	return y.Kind == yaml.ScalarNode && y.Value == "" && y.Style == 0 && y.Anchor == ""
}

// offset converts a position of a parser. That of JSON is an offset already. That of YAML counts characters, and knows five kinds of line break.
func (r *reader) offset(y *yaml.Node) int {
	if r.isJSON {
		return y.Column - 1
	}
	for r.at < len(r.text) && (r.line < y.Line || r.line == y.Line && r.column < y.Column) {
		character, size := utf8.DecodeRuneInString(r.text[r.at:])
		r.at, r.column = r.at+size, r.column+1
		if isBreak(character) && (character != '\r' || !strings.HasPrefix(r.text[r.at:], "\n")) {
			r.line, r.column = r.line+1, 1
		}
	}
	return r.at
}

func isBreak(character rune) bool {
	return character == '\n' || character == '\r' || character == '\u0085' || character == '\u2028' || character == '\u2029'
}

// readValue places a value whose colon or dash ends at open. It also returns open, moved past the value's anchor.
func (r *reader) readValue(y *yaml.Node, open, depth int) (*node, int, error) {
	if isLeftOut(y) {
		return &node{start: open, end: open, size: 1}, open, nil
	}
	at := r.offset(y)
	if depth > yamldoc.MaxDepth {
		return nil, 0, errorf("nests deeper than %d levels, at line %d of the string; set the whole value instead", yamldoc.MaxDepth, r.lineOf(at))
	}
	if y.Kind == yaml.AliasNode {
		n, err := r.readAlias(y, at)
		return n, open, err
	}
	n := &node{start: at, style: y.Style, size: 1}
	content := at
	for range oneIf(y.Anchor != "") + oneIf(y.Style&yaml.TaggedStyle != 0) {
		end := r.propertyEnd(content, y.Anchor)
		next := r.skipBlank(end)
		if y.Kind != yaml.ScalarNode || strings.HasPrefix(r.text[content:], "&") {
			open, n.start = end, next
		}
		content, n.end = next, end
		if y.Kind == yaml.ScalarNode && y.Value == "" && y.Style&^yaml.TaggedStyle == 0 {
			n.start = min(n.start, end)
		}
	}
	var err error
	if y.Kind == yaml.ScalarNode {
		r.readScalar(y, n, content)
	} else {
		if r.isJSON {
			n.style = yaml.FlowStyle
		}
		err = r.readEntries(y, n, depth)
	}
	if y.Anchor != "" {
		r.anchored[y] = n
	}
	return n, open, err
}

// propertyEnd returns where the anchor or tag at an offset ends.
func (r *reader) propertyEnd(at int, anchor string) int {
	if strings.HasPrefix(r.text[at:], "&") {
		return min(at+len("&")+len(anchor), len(r.text))
	}
	return at + max(strings.IndexAny(r.text[at:], " \t\r\n"), 0)
}

func (r *reader) readAlias(y *yaml.Node, at int) (*node, error) {
	repeated := r.anchored[y.Alias]
	if repeated == nil {
		return nil, errorf("has an alias inside the value that it stands for, at line %d of the string; edit it with $lines", y.Line)
	}
	repeated.repeated = true
	return &node{value: repeated.value, start: at, end: min(at+len("*")+len(y.Value), len(r.text)), alias: true, size: repeated.size}, nil
}

func (r *reader) readScalar(y *yaml.Node, n *node, at int) {
	var err error
	if n.value, err = yamldoc.DecodeScalar(y); err != nil {
		// A value with a tag of the program's own, or .inf, is only carried along.
		n.value = y.Value
	}
	if y.Style == 0 && r.exact[y.Value] {
		n.value = exactMark + y.Value
	}
	switch {
	case n.isBlockScalar():
		r.placeBlockScalar(y.Value, n, at)
	case y.Style&yaml.DoubleQuotedStyle != 0:
		n.end = r.quoteEnd(at, '"', `\`)
	case y.Style&yaml.SingleQuotedStyle != 0:
		n.end = r.quoteEnd(at, '\'', "''")
	case y.Value != "":
		n.end = r.plainEnd(y.Value, at)
	}
}

// quoteEnd returns where a quoted scalar ends. An escape is two bytes that start as given.
func (r *reader) quoteEnd(start int, quote byte, escape string) int {
	for at := start + 1; at < len(r.text); at++ {
		if strings.HasPrefix(r.text[at:], escape) {
			at++
		} else if r.text[at] == quote {
			return at + 1
		}
	}
	return len(r.text)
}

// plainEnd follows a plain scalar through the text, where its words may stand on several lines.
func (r *reader) plainEnd(value string, at int) int {
	if strings.HasPrefix(r.text[at:], value) {
		return at + len(value)
	}
	for word := range strings.FieldsSeq(value) {
		if i := strings.Index(r.text[at:], word); i >= 0 {
			at += i + len(word)
		}
	}
	return at
}

// placeBlockScalar finds the last line of a scalar that starts with | or >.
func (r *reader) placeBlockScalar(value string, n *node, at int) {
	n.header = len(r.text) - len(strings.TrimLeft(r.text[min(at+1, len(r.text)):], "+-123456789"))
	n.end = n.header
	keepsBlankLines := strings.Contains(r.text[at:n.header], "+")
	// The margin is what the text has before the first word, and the value has not.
	n.margin = len(r.text)
	if word := strings.TrimLeft(value, " \n"); word != "" {
		first := len(r.text) - len(strings.TrimLeft(r.text[r.nextLine(at):], " \r\n"))
		blank := value[:len(value)-len(word)]
		n.margin = r.document.column(first) - (len(blank) - 1 - strings.LastIndexByte(blank, '\n'))
	}
	for start := r.nextLine(at); start < len(r.text); start = r.nextLine(start) {
		text := r.text[start:r.lineEnd(start)]
		spaces := len(text) - len(strings.TrimLeft(text, " "))
		if spaces < len(text) && spaces < n.margin {
			return
		}
		if len(text) > n.margin || keepsBlankLines {
			n.end = start + len(text)
		}
	}
}

func (r *reader) readEntries(y *yaml.Node, n *node, depth int) error {
	k, step := sequence, 1
	if y.Kind == yaml.MappingNode {
		k, step = mapping, 2
	}
	// A pair in a flow list, as in [a: b], is a map without braces.
	isBarePair := k == mapping && len(y.Content) > 0 && y.Content[0].Line == y.Line &&
		(y.Content[0].Column == y.Column || !strings.HasPrefix(r.text[n.start:], "{"))
	bracketed := n.isFlow() && !isBarePair
	n.end = min(n.start+oneIf(bracketed), len(r.text))
	n.entries = make([]entry, 0, len(y.Content)/step)
	for i := 0; i < len(y.Content); i += step {
		if n.isFlow() && i > 0 {
			n.end, _ = r.after(",", n.end)
		}
		e, err := r.readEntry(y.Content[i:i+step], n, depth)
		if err != nil {
			return err
		}
		n.entries, n.end = append(n.entries, e), max(e.value.end, e.open)
	}
	if bracketed {
		n.end, _ = r.after(",", n.end)
		n.end = min(r.skipBlank(n.end)+1, len(r.text))
	}
	return r.collect(n, k)
}

// readEntry places a key and its value, or a value alone, that come after what has been read of their parent.
func (r *reader) readEntry(parts []*yaml.Node, parent *node, depth int) (e entry, err error) {
	e.start = r.skipBlank(parent.end)
	switch {
	case len(parts) == 2 && parts[0].Kind != yaml.ScalarNode:
		return e, errorf("has a key that is a map, a list or an alias, at line %d of the string; if the text is a template, edit it with $lines", parts[0].Line)
	case len(parts) == 2:
		if e.key, _, err = r.readValue(parts[0], e.start, depth); err != nil {
			return e, err
		}
		// Keys stay as typed, as they do in a patch.
		e.key.value, e.merges = parts[0].Value, parts[0].Tag == yamldoc.TagMerge
		e.open, _ = r.after(":", e.key.end)
	case parent.isFlow():
		e.open = e.start
	default:
		e.open, _ = r.after("-", e.start)
	}
	e.value, e.open, err = r.readValue(parts[len(parts)-1], e.open, depth+1)
	return e, err
}
