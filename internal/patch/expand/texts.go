package expand

import (
	"errors"
	"fmt"
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/patch/textedit"
	"kpatch.io/kpatch/internal/problem"
)

// TextEditor returns the editor for the $yaml, $json and $lines that undo records hold. It speaks kpatch's language inside a string.
func TextEditor() textedit.Editor {
	return textedit.Editor{Evaluate: func(directive textedit.Directive, tree fields.Cell, nested textedit.Nested) (fields.Cell, error) {
		return newEvaluator().editorFor("", patch.Of(directive.Patch)).Evaluate(directive, tree, nested)
	}}
}

// editorFor returns the editor for one directive, whose argument is at a field.
func (e *evaluator) editorFor(field string, argument patch.Node) textedit.Editor {
	return textedit.Editor{Evaluate: func(directive textedit.Directive, tree fields.Cell, nested textedit.Nested) (fields.Cell, error) {
		inner := newEvaluator()
		inner.nested = nested
		at := place{field: field, base: tree, inAtomic: true, inValue: true, inText: true, secret: directive.Secret}
		edit := inner.value(at, []patch.Node{argument})
		e.warnings, e.unmatched = append(e.warnings, inner.warnings...), append(e.unmatched, inner.unmatched...)
		if isTooLarge(edit.Value) {
			return tree, errTooLarge
		}
		if err := inner.err(); err != nil || !edit.Present {
			return tree, err
		}
		edited := fields.Overlay(edit.Value, tree, nil)
		outcome := pairing{place: at, patch: edit.Value, after: edited}.all()
		e.warnings, e.unmatched = append(e.warnings, outcome.warnings(pairing.flagWarnings)...), append(e.unmatched, outcome.unmatchedRemovals()...)
		return edited, outcome.refuse(func(path fields.Path) problem.Position { return patch.Locate(argument, path, nil) }, pairing.unclearSwitch)
	}}
}

// checkKind refuses a map or list that would silently take the place of something else in a text, which has no schema that could.
func (e *evaluator) checkKind(at place, edit any) {
	if !at.inText || at.replaced || fields.IsEmpty(at.base.Value) || at.base.Value == "" || fields.VerbOf(edit) == fields.VerbReplace {
		return
	}
	switch edit.(type) {
	case map[string]any:
		if _, isMap := at.base.Value.(map[string]any); !isMap {
			e.fail(at, "the patch has a map here, and the text has not; edit a string with $yaml or $json, or add $patch: replace to overwrite the value")
		}
	case []any:
		if at.base.Entries() == nil {
			e.fail(at, "the patch has a list here, and the text has not; edit a string with $yaml or $json, or add the entry {$patch: replace} to overwrite the value")
		}
	}
}

// editedText stands for an edited string in an evaluated patch, until the path of its field is known.
type editedText struct {
	text string
	edit *textedit.Edit
}

// editText evaluates $yaml, $json, $lines, or $regex on several lines.
func (e *evaluator) editText(at place, directive textedit.Directive, argument patch.Node) fields.Cell {
	editor := e.editorFor(at.field+"."+string(directive.Format), argument)
	directive.Secret, directive.Base64 = at.secret, at.inBase64
	var edited fields.Cell
	var edit *textedit.Edit
	var err error
	if e.nested != nil {
		edited, err = e.nested(editor, directive, at.base)
	} else {
		edited, edit, err = editor.Apply(directive, at.base)
	}
	for _, remark := range directive.Unmatched(at.base) {
		e.noMatch(at, remark)
	}
	text, isText := edited.Value.(string)
	switch {
	case err != nil:
		e.faults = append(e.faults, faultsInText(at, directive.Format, argument, err)...)
		return fields.Cell{}
	case !isText, edited.Equal(at.base) && onlyTakesAway(directive):
		e.mayChangeLater = true
		return at.unchanged()
	case at.inAtomic:
		// The string is no field of its own, so it is recorded as a value of the list or map around it.
		return edited
	}
	e.hasTexts = true
	return fields.Holding(editedText{text, edit})
}

// onlyTakesAway reports whether a directive has nothing that it would put in an empty string.
func onlyTakesAway(directive textedit.Directive) bool {
	made, _, err := TextEditor().Apply(directive, fields.Cell{})
	return err == nil && !made.Present
}

// faultsInText gives a field and a line to the errors of an editor that have none.
func faultsInText(at place, format textedit.Format, argument patch.Node, err error) []error {
	var faults []error
	for _, one := range problem.Split(err) {
		fault := &Fault{at.field, at.line, problem.Invalid, one}
		if inner, isFault := errors.AsType[*Fault](one); isFault {
			fault = inner
		} else if inText, ok := errors.AsType[*textedit.Error](one); ok && inText.Rule > 0 {
			fault.Field, fault.At = fmt.Sprintf("%s.%s[%d]", at.field, format, inText.Rule-1), patch.Children(argument)[inText.Rule-1].At()
		}
		faults = append(faults, fault)
	}
	return faults
}

// withTexts returns a copy of an evaluated patch, with a plain value for each edited string.
func withTexts(evaluated map[string]any, plain func(editedText) any) map[string]any {
	return mapOf(fields.Rewritten(evaluated, nil, func(v any) any {
		if edited, isEdited := v.(editedText); isEdited {
			return plain(edited)
		}
		return v
	}))
}

func (t editedText) value() any { return t.text }

// asked is what a digest takes of an edited string, since others may change the rest of it.
func (t editedText) asked() any { return map[string]any{string(t.edit.Format): t.edit.Patch} }

// textsIn finds the edited strings of an evaluated patch among the fields that it sets.
func textsIn(patch map[string]any, set []fields.Path) map[fields.Path]*textedit.Edit {
	texts, evaluated := map[fields.Path]*textedit.Edit{}, fields.NewFinder(patch)
	for _, path := range set {
		if edited, isEdited := evaluated.Find(path).Value.(editedText); isEdited {
			texts[path] = edited.edit
		}
	}
	return texts
}

// EditsText reports whether a patch has $yaml, $json or $lines anywhere.
func EditsText(p *manifest.Patch) bool { return patch.Any(p.Tree(), isTextEdit) }

func isTextEdit(n patch.Node) bool {
	d, is := n.(*patch.Directive)
	if is {
		_, is = d.Action.(patch.TextEdit)
	}
	return is
}

// editsString also holds for $regex, which may change the string whole.
func editsString(n patch.Node) bool {
	d, is := n.(*patch.Directive)
	return is && (d.Word == string(textedit.Regex) || isTextEdit(n))
}

// dependsOutsideText leaves edited strings out of DependsOnObject, since their record can tell by itself whether they hold.
func dependsOutsideText(n patch.Node) bool {
	return !isTextEdit(n) && (comesToOtherFields(n) || slices.ContainsFunc(patch.Children(n), dependsOutsideText))
}
