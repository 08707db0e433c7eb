package patch

import (
	"errors"

	"kpatch.io/kpatch/internal/patch/textedit"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamldoc"
)

// To add a directive, give it a row in words, and its Action a case in package expand. Nothing else needs to know of it:
// in a Secret, every string of its argument is masked unless its reader calls markSteering on it.

// words lists the directives that stand for a value. read returns the Action of one, which is Invalid if its argument will not do.
var words = []struct {
	name     string
	argument content
	read     func(d *Directive) any
}{
	{"$default", sameAsAround, readDefault},
	{string(textedit.Regex), plainText, readRegex},
	{string(textedit.YAML), treeInText, readTextEdit},
	{string(textedit.JSON), treeInText, readTextEdit},
	{string(textedit.Lines), plainText, readTextEdit},
}

// content says what part of a patch describes, and so how its scalars are read.
type content int

const (
	// sameAsAround is a manifest, unless it stands inside one of the others.
	sameAsAround content = iota
	// treeInText is YAML or JSON inside a string, where the rules of a manifest do not hold.
	treeInText
	// plainText is lines or expressions, which are all strings.
	plainText
)

// Default gives the directive's argument to a field that has no value.
type Default struct{}

// Regex replaces every match in a string.
type Regex struct{ textedit.Replacer }

// Invalid is the Action of a directive whose argument will not do. Parse refuses it, so only a stored patch can have one.
type Invalid struct{ Err error }

// Words lists the directives that stand for a value.
func Words() []string {
	var names []string
	for _, word := range words {
		names = append(names, word.name)
	}
	return names
}

// orDirective returns the directive that a map spells, or else the map.
func (p parser) orDirective(n *yamldoc.Node, m *Map) Node {
	for _, word := range words {
		if argument := m.Fields[word.name]; argument != nil && len(n.Map()) == 1 {
			d := &Directive{source: m.source, Word: word.name, Argument: argument}
			d.Action = word.read(d)
			if invalid, is := d.Action.(Invalid); is {
				p.refuse(n, d.Word, invalid.Err)
			}
			return d
		}
	}
	return m
}

// refuse reports what is wrong with the directive at n.
func (p parser) refuse(n *yamldoc.Node, word string, err error) {
	for _, one := range problem.Split(err) {
		// The evidence of a textedit.Error quotes the patch, and whether that is a Secret's may not be known yet.
		switch fault, inText := errors.AsType[*textedit.Error](one); {
		case !inText:
			p.Fail(n, "%v", one)
		case fault.Rule > 0:
			p.Fail(n.Key(word).Entries()[fault.Rule-1], "%s", fault.Reason)
		default:
			p.Fail(n.Key(word), "%s", fault.Reason)
		}
	}
}

// markSteering marks the scalars of a node as ones that only say where or how to edit.
func markSteering(n Node) {
	if scalar, isScalar := n.(*Scalar); isScalar {
		scalar.steers = true
	}
	for _, child := range Children(n) {
		markSteering(child)
	}
}

func readDefault(d *Directive) any {
	d.setsArgument = true
	if d.Argument.Data() == nil {
		return Invalid{errors.New("$default needs a value; to remove the field, write null in its place")}
	}
	return Default{}
}

func readRegex(d *Directive) any {
	replacer, err := textedit.ReadReplacer(d.Argument.Data())
	if err != nil {
		return Invalid{err}
	}
	markSteering(Children(d.Argument)[0])
	return Regex{replacer}
}
