package patch

import (
	"slices"

	"kpatch.io/kpatch/internal/patch/textedit"
)

// TextEdit changes the text inside a string as the directive's argument says.
type TextEdit struct{ textedit.Directive }

func readTextEdit(d *Directive) any {
	edit := textedit.Directive{Format: textedit.Format(d.Word), Patch: d.Argument.Data()}
	if err := edit.Check(); err != nil {
		return Invalid{err}
	}
	if edit.Format != textedit.Lines {
		edit.Spellings = spellingsIn(d.Argument, nil)
		return TextEdit{edit}
	}
	for _, rule := range Children(d.Argument) {
		if rule, isMap := rule.(*Map); isMap {
			markSteering(rule.With("text", nil))
		}
	}
	return TextEdit{edit}
}

// spellingsIn lists how the scalars and keys beneath some keys are written. A string inside the text has its own.
func spellingsIn(n Node, keys []string) (spellings []textedit.Spelling) {
	switch n := valueOf(n).(type) {
	case *Scalar:
		if n.Spelling != "" && textedit.NeedsSpelling(n.data, n.Spelling) {
			spellings = append(spellings, textedit.Spelling{Keys: keys, Text: n.Spelling})
		}
	case *List:
		for _, entry := range n.Entries {
			spellings = append(spellings, spellingsIn(entry, keys)...)
		}
	case *Map:
		for _, key := range n.Names() {
			below := append(slices.Clone(keys), FieldName(key))
			if slices.Contains(n.plainKeys, key) {
				spellings = append(spellings, textedit.Spelling{Keys: below})
			}
			spellings = append(spellings, spellingsIn(n.Fields[key], below)...)
		}
	}
	return spellings
}
