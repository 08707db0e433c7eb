package patch

import (
	"slices"
	"strconv"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/textedit"
)

// HasSpellings reports whether a patch puts something in a string as it was typed, such as 0644, which its Data cannot show.
func HasSpellings(n Node) bool {
	return Any(n, func(n Node) bool {
		d, isDirective := n.(*Directive)
		if !isDirective {
			return false
		}
		edit, _ := d.Action.(TextEdit)
		return len(edit.Spellings) > 0
	})
}

// Spell writes a node as one line of YAML that parses to the same Data and the same spellings.
func Spell(n Node) string {
	var parts []string
	switch n := n.(type) {
	case *Scalar:
		if n.Spelling != "" && textedit.NeedsSpelling(n.data, n.Spelling) {
			return n.Spelling
		}
		// JSON leaves some characters as they are that YAML refuses. Go's escapes are all YAML's too.
		if text, isText := n.data.(string); isText {
			return strconv.Quote(text)
		}
	case *Directive:
		return "{" + fields.JSON(n.Word) + ": " + Spell(n.Argument) + "}"
	case *List:
		for _, element := range n.Elements {
			parts = append(parts, Spell(element))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case *Map:
		if n.Verb != "" {
			parts = append(parts, fields.JSON(fields.Directive)+": "+fields.JSON(n.Verb))
		}
		for _, name := range n.Names() {
			key := name
			if !slices.Contains(n.plainKeys, name) {
				key = strconv.Quote(name)
			}
			parts = append(parts, key+": "+Spell(n.Fields[name]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return fields.JSON(n.Data())
}
