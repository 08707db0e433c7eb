// Package textedit changes YAML, JSON or lines of text inside one string, and takes such a change back.
// It keeps every byte that an edit does not touch. Nothing in it uses the network.
package textedit

import (
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"kpatch.io/kpatch/internal/kube/fields"
)

// Format is how a string is read. It is spelt as the directive that edits it, and that spelling is stored.
type Format string

// The formats.
const (
	YAML  Format = "$yaml"
	JSON  Format = "$json"
	Lines Format = "$lines"
	// Regex is an edit only in a string of several lines. Any other is replaced whole.
	Regex Format = "$regex"
)

// Formats lists them all.
var Formats = []Format{YAML, JSON, Lines, Regex}

// isByLine reports whether an edit of this format is described by hunks.
func (f Format) isByLine() bool { return f == Lines || f == Regex }

// Directive is what a patch asks of one string.
type Directive struct {
	Format Format `json:"format"`
	// Patch is a patch in kpatch's language or, for Lines, a list of rules, and for Regex its two strings.
	Patch     any        `json:"patch"`
	Spellings []Spelling `json:"spellings,omitempty"`
	// Base64 is set when the object stores the string encoded.
	Base64 bool `json:"base64,omitempty"`
	// Secret keeps the string's values and lines out of errors and paths.
	Secret bool `json:"secret,omitempty"`
}

// Check returns an *Error for each fault that shows without the string, joined.
func (d Directive) Check() error {
	if d.Format == Lines {
		_, err := readRules(d.Patch)
		return err
	}
	if kindOf(d.Patch) == scalar {
		return errorf("%s takes a map or a list, written as in the rest of the patch and not as a string; to set the whole text, leave the directive out", d.Format)
	}
	return nil
}

// Edit is a directive and what it did to a string. It is stored in undo records, so its JSON is a released format.
// Its size follows that of the change, whatever the size of the string.
type Edit struct {
	Directive
	// Created is set when there was no string before.
	Created bool `json:"created,omitempty"`
	// Change is what YAML or JSON came to mean, and Hunks is the same for the others. They find the edit again in a text
	// that somebody has written anew.
	Change *change `json:"change,omitempty"`
	Hunks  []hunk  `json:"hunks,omitempty"`
	// Originals brings the earlier bytes back, as long as the text around them is still there.
	Originals []original `json:"originals,omitempty"`
}

// Evaluator returns a tree with a patch in it, and changes neither. It passes a string for which the patch has a Directive to nested.
type Evaluator func(directive Directive, tree fields.Cell, nested Nested) (fields.Cell, error)

// Nested edits a string that stands inside YAML or JSON, with an editor that knows the patch for that string.
type Nested func(editor Editor, directive Directive, live fields.Cell) (fields.Cell, error)

// Editor edits strings. It takes and returns them as their object stores them: absent, plain or in base64.
type Editor struct {
	// Evaluate gives meaning to the patches of YAML and JSON.
	Evaluate Evaluator
}

// Apply returns a string with a directive carried out, and the edit that takes it back. An absent string starts empty.
func (e Editor) Apply(directive Directive, live fields.Cell) (fields.Cell, *Edit, error) {
	before, err := directive.textIn(live)
	if err != nil {
		return live, nil, err
	}
	edit := &Edit{Directive: directive}
	var splices []splice
	switch directive.Format {
	case Lines:
		splices, edit.Hunks, err = editLines(directive, before)
	case Regex:
		splices, edit.Hunks, err = editMatches(directive, before)
	default:
		splices, edit.Change, err = e.editTree(directive, before)
	}
	if err != nil {
		return live, nil, directive.withoutSecretEvidence(err)
	}
	if len(splices) == 0 {
		return live, edit, nil
	}
	after := spliced(before, splices)
	edit.Created, edit.Originals = !live.Present, originalsOf(before, after, splices)
	return directive.cellFor(after, live), edit, nil
}

// Holds reports whether a string has all that an edit's directive asks for, however it has been written since.
func (e Editor) Holds(edit *Edit, live fields.Cell) bool {
	text, err := edit.textIn(live)
	switch {
	case err != nil:
		return false
	case edit.Format == Lines:
		return linesHold(edit, text)
	case edit.Format == Regex:
		return matchesHold(edit, text)
	}
	return e.treeHolds(edit, text)
}

// Part is one place that an edit changes.
type Part struct {
	// Path can follow the string's own path.
	Path          string
	Before, After fields.Cell
}

// Parts lists what an edit changes.
func (edit *Edit) Parts() []Part {
	var parts []Part
	for _, h := range edit.Hunks {
		if !h.Found {
			parts = append(parts, h.part())
		}
	}
	return append(parts, edit.Change.parts("", guideOf(edit.Patch), edit.Secret)...)
}

// A byte order mark is set aside, so that it stays first and the parsers' positions leave it out.
const byteOrderMark = "\uFEFF"

// textIn returns the text that a cell holds.
func (d Directive) textIn(live fields.Cell) (string, error) {
	text, err := d.decode(live)
	return strings.TrimPrefix(text, byteOrderMark), err
}

func (d Directive) decode(live fields.Cell) (string, error) {
	text, isString := live.Value.(string)
	if !isString && live.Value != nil {
		return "", errorf("is not a string, so %s cannot edit it; write the patch without the directive", d.Format)
	}
	if d.Base64 {
		decoded, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			return "", errorf("is not base64; set the whole value instead")
		}
		text = string(decoded)
	}
	if !utf8.ValidString(text) {
		return "", errorf("is not UTF-8 text; set the whole value instead")
	}
	return text, nil
}

// cellFor is the reverse of textIn, for a text that takes the place of live.
func (d Directive) cellFor(text string, live fields.Cell) fields.Cell {
	if earlier, _ := d.decode(live); strings.HasPrefix(earlier, byteOrderMark) {
		text = byteOrderMark + text
	}
	if d.Base64 {
		text = base64.StdEncoding.EncodeToString([]byte(text))
	}
	return fields.Holding(text)
}
