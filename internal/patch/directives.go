package patch

import (
	"errors"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/textedit"
	"kpatch.io/kpatch/internal/yamldoc"
)

// To add a directive, give it a row in words, and its Action a case in package expand. Nothing else needs to know of it:
// in a Secret, every string of its argument is masked unless its reader calls steer on it.

// words lists the directives that stand for a value. read checks one, which is written at n, and returns its Action.
var words = []struct {
	name string
	read func(findings *yamldoc.Findings, n *yamldoc.Node, d *Directive) any
}{
	{"$default", readDefault},
	{"$regex", readRegex},
	{string(textedit.YAML), readTextEdit},
	{string(textedit.JSON), readTextEdit},
	{string(textedit.Lines), readTextEdit},
}

// Default gives the directive's argument to a field that has no value.
type Default struct{}

// TextEdit changes the text inside a string as the directive's argument says.
type TextEdit struct{ Format textedit.Format }

// Invalid is the Action of a directive whose argument will not do.
type Invalid struct{ Err error }

// Words lists the directives that stand for a value.
func Words() []string {
	var names []string
	for _, word := range words {
		names = append(names, word.name)
	}
	return names
}

// ExplainStrayWord says what is wrong with a key that starts with $, in a map that stands for a scalar and is no Directive.
func ExplainStrayWord(key string) string {
	if slices.Contains(Words(), key) {
		return key + " must be the only key of its map; move the others out"
	}
	return "unknown directive " + key + problem.DidYouMean(key, Words()) + "; a value can be " + strings.Join(Words(), ", ")
}

// orDirective returns the directive that a map spells, or else the map.
func (p parser) orDirective(n *yamldoc.Node, m *Map) Node {
	for _, word := range words {
		if argument := m.Fields[word.name]; argument != nil && len(n.Map()) == 1 {
			d := &Directive{source: m.source, Word: word.name, Argument: argument}
			d.Action = word.read(p.Findings, n, d)
			return d
		}
	}
	return m
}

// steer marks the scalars of a node as ones that only say where or how to edit.
func steer(n Node) {
	if scalar, isScalar := n.(*Scalar); isScalar {
		scalar.steers = true
	}
	for _, child := range Children(n) {
		steer(child)
	}
}

func readDefault(_ *yamldoc.Findings, _ *yamldoc.Node, d *Directive) any {
	d.setsArgument = true
	if d.Argument.Data() == nil {
		return Invalid{errors.New("$default needs a value; to remove the field, write null in its place")}
	}
	return Default{}
}

func readTextEdit(findings *yamldoc.Findings, n *yamldoc.Node, d *Directive) any {
	edit := TextEdit{textedit.Format(d.Word)}
	for _, rule := range Children(d.Argument) {
		if rule, isMap := rule.(*Map); isMap && edit.Format == textedit.Lines {
			steer(rule.With("text", nil))
		}
	}
	// Anywhere else it may be data in a free-form field, which only the schema can tell.
	if !holdsStrings(n.Parent) {
		return edit
	}
	for _, err := range problem.Split(textedit.Directive{Format: edit.Format, Patch: d.Argument.Data()}.Check()) {
		if fault, ok := errors.AsType[*textedit.Error](err); ok {
			where := n.Key(d.Word)
			if fault.Rule > 0 {
				where = where.Entries()[fault.Rule-1]
			}
			// The evidence quotes the patch, and whether that is a Secret's may not be known yet.
			findings.Fail(where, "%s", fault.Reason)
		}
	}
	return edit
}

func holdsStrings(n *yamldoc.Node) bool {
	return n != nil && (n.Name == "annotations" || slices.Contains([]string{secretData, secretStringData, "binaryData"}, n.String()))
}
