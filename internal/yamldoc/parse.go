package yamldoc

import (
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Finding the line of a syntax error parses a document a dozen times, so it is done only up to this size.
const maxSearchedBytes = 64 << 10

// parse returns the roots, and what their aliases copy.
func (d *Document) parse() (roots []*Node, copied extent, err error) {
	parse := ParseYAML
	if d.isJSON {
		parse = ParseJSON
	}
	documents, fault := parse(d.text)
	if fault != nil {
		return nil, extent{}, d.explain(fault)
	}
	m := measurer{document: d, anchors: map[*yaml.Node]extent{}}
	for _, document := range documents {
		root := document.Content[0]
		if _, err := m.measure(root, 0); err != nil {
			return nil, extent{}, err
		}
		roots = append(roots, &Node{At: d.at(root.Line), document: d, written: resolved(root)})
	}
	return roots, m.copied, nil
}

// explain never repeats the input, which may be a Secret. Of the parser's messages only the one on anchors does.
func (d *Document) explain(fault *SyntaxError) error {
	line, reason := fault.Line, fault.Reason
	if strings.HasPrefix(reason, "exceeded max depth") {
		return tooDeep(d.at(max(line, 1)))
	}
	if strings.HasPrefix(reason, "unknown anchor") {
		reason = "this alias has no anchor before it in its document"
	}
	if len(d.text) <= maxSearchedBytes {
		line = faultyLine(d.text)
	}
	return invalid(d.at(max(line, 1)), "not valid YAML or JSON: %s; %s", reason, syntaxRemedy(reason, d.text))
}

// faultyLine finds the first line with which the text fails as the whole does.
// The parser itself names the start of the enclosing block, or no line at all.
func faultyLine(text string) int {
	failure := func(lines []string) string {
		// On the very first line the parser words its errors differently.
		if _, err := ParseYAML("\n" + strings.Join(lines, "")); err != nil {
			return err.Error()
		}
		return ""
	}
	lines := slices.Collect(strings.Lines(text))
	whole := failure(lines)
	return 1 + sort.Search(len(lines)-1, func(i int) bool { return failure(lines[:i+1]) == whole })
}

// LostDirective is the remedy for a patch in which the name of a directive was taken for a variable.
const LostDirective = "if a shell or envsubst has swallowed a word such as $patch, put the patch in single quotes, " +
	"or give envsubst the variables to replace: envsubst '$REGION'"

// NoBreakIndentation explains a key that starts with a no-break space.
const NoBreakIndentation = "the line is indented with no-break spaces (U+00A0), as in text copied from a web page; type plain spaces there"

var keylessValue = regexp.MustCompile(`(?m)(^|[{,]|^\s*-)[ \t]*:( |$)`)

func syntaxRemedy(reason, text string) string {
	switch has := func(part string) bool { return strings.Contains(reason, part) }; {
	case strings.HasPrefix(text, "```"):
		return "remove the Markdown fence around the patch"
	case strings.HasPrefix(text, "//") || strings.HasPrefix(text, "{") && strings.Contains(text, " // "):
		return "start a comment with #, and not with //"
	case strings.Contains(text, ":\u00a0"):
		return "a colon is followed by a no-break space, as in text copied from a web page; type a plain space there"
	case strings.Contains(text, "\n\u00a0"):
		return NoBreakIndentation
	case keylessValue.MatchString(text):
		return "a value has no key; " + LostDirective
	case has("alias"):
		return "quote a value that starts with *"
	case has("control characters"):
		return "remove them, and save the file as UTF-8"
	case has("tab character"), has("cannot start any token"):
		return "indent with spaces, and quote a value that starts with @, % or `"
	case has("escape"), has("hexdecimal"):
		return `inside double quotes write \\ for a backslash`
	case has("end of stream"), has("','"), has("node content"), has("document indicator"):
		return "check the quotes, commas and brackets"
	}
	return `check the indentation, and quote a value that holds ": "`
}
