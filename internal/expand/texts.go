package expand

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/manifest"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/textedit"
)

// TextEditor returns the editor for $yaml, $json and $lines, which speaks kpatch's language inside a string.
func TextEditor() textedit.Editor { return textedit.Editor{Evaluate: evaluateInText} }

func evaluateInText(directive textedit.Directive, tree fields.Cell, nested textedit.Nested) (fields.Cell, error) {
	e := newEvaluator()
	e.nested = nested
	at := place{secret: directive.Secret}.inside(tree)
	edit := e.value(at, []any{directive.Patch})
	e.checkKinds(at, edit.Value)
	if err := e.err(); err != nil || !edit.Present {
		return tree, err
	}
	return fields.Overlay(edit.Value, tree, nil), nil
}

// checkKinds refuses a map or list that would silently take the place of something else. A text has no schema that could.
func (e *evaluator) checkKinds(at place, edit any) {
	if fields.IsEmpty(at.base.Value) || at.base.Value == "" {
		return
	}
	switch edit := edit.(type) {
	case map[string]any:
		if _, isMap := at.base.Value.(map[string]any); !isMap && fields.VerbOf(edit) != fields.VerbReplace {
			e.fail(at, "the patch has a map here, and the text has not; edit a string with $yaml or $json, or add $patch: replace to overwrite the value")
			return
		}
		for _, key := range slices.Sorted(maps.Keys(edit)) {
			if fields.VerbOf(edit) != fields.VerbReplace {
				e.checkKinds(at.key(key), edit[key])
			}
		}
	case []any:
		patch, list := fields.ReadList(edit), at.base.Entries()
		if list == nil && patch.Verb != fields.VerbReplace {
			e.fail(at, "the patch has a list here, and the text has not; edit a string with $yaml or $json, or add the entry {$patch: replace} to overwrite the value")
		}
		if len(patch.Keys) == 0 {
			return
		}
		places := fields.PlacesByIdentity(list, patch.Keys)
		for _, entry := range patch.Entries {
			for _, i := range places[fields.Identity(entry, patch.Keys)] {
				e.checkKinds(place{field: fmt.Sprintf("%s[%d]", at.field, i), base: fields.Holding(list[i])}, entry)
			}
		}
	}
}

// editedText stands for an edited string in an evaluated patch, until the path of its field is known.
type editedText struct {
	text string
	edit *textedit.Edit
}

// editText evaluates $yaml, $json or $lines.
func (e *evaluator) editText(at place, directive textedit.Directive) fields.Cell {
	var edited fields.Cell
	var edit *textedit.Edit
	var err error
	if e.nested != nil {
		edited, err = e.nested(directive, at.base)
	} else {
		directive.Secret, directive.Base64 = at.secret, at.isBase64()
		edited, edit, err = TextEditor().Apply(directive, at.base)
	}
	text, isText := edited.Value.(string)
	switch {
	case err != nil:
		e.faults = append(e.faults, faultsInText(at.field, directive.Format, err)...)
		return fields.Cell{}
	case !isText, edited.Equal(at.base) && onlyTakesAway(directive):
		e.mayChangeLater = true
		return at.unchanged()
	case at.inOneValue:
		// The string is no field of its own, so it is recorded as a value of the list or map around it.
		return edited
	}
	return fields.Holding(editedText{text, edit})
}

// onlyTakesAway reports whether a directive has nothing that it would put in an empty string.
func onlyTakesAway(directive textedit.Directive) bool {
	made, _, err := TextEditor().Apply(directive, fields.Cell{})
	return err == nil && !made.Present
}

// faultsInText puts the field of a string before the faults found inside it.
func faultsInText(field string, format textedit.Format, err error) []error {
	var faults []error
	for _, one := range problem.Split(err) {
		fault := &Fault{Field: field, Class: problem.Invalid, Err: one}
		if inner, isFault := errors.AsType[*Fault](one); isFault {
			fault = &Fault{Field: field + "." + string(format), Class: inner.Class, Err: inner.Err}
			if inner.Field != "" && !strings.HasPrefix(inner.Field, "[") {
				fault.Field += "."
			}
			fault.Field += inner.Field
		} else if inText, ok := errors.AsType[*textedit.Error](one); ok && inText.Rule > 0 {
			fault.Field = fmt.Sprintf("%s.%s[%d]", field, format, inText.Rule-1)
		}
		faults = append(faults, fault)
	}
	return faults
}

// withTexts returns a copy of an evaluated patch, with a plain value for each edited string.
func withTexts[T any](patch T, plain func(editedText) any) T {
	var copied any = patch
	switch patch := copied.(type) {
	case editedText:
		copied = plain(patch)
	case map[string]any:
		content := make(map[string]any, len(patch))
		for key, part := range patch {
			content[key] = withTexts(part, plain)
		}
		copied = content
	case []any:
		list := make([]any, len(patch))
		for i, entry := range patch {
			list[i] = withTexts(entry, plain)
		}
		copied = list
	}
	result, _ := copied.(T)
	return result
}

func (t editedText) value() any { return t.text }

// asked is what a digest takes of an edited string, since others may change the rest of it.
func (t editedText) asked() any { return map[string]any{string(t.edit.Format): t.edit.Patch} }

// textsIn finds the edited strings of an evaluated patch among the fields that it sets.
func textsIn(patch map[string]any, set []fields.Path) map[fields.Path]*textedit.Edit {
	texts := map[fields.Path]*textedit.Edit{}
	for _, path := range set {
		v, _ := fields.Lookup(patch, path)
		if edited, isEdited := v.(editedText); isEdited {
			texts[path] = edited.edit
		}
	}
	return texts
}

// EditsText reports whether a patch has $yaml, $json or $lines anywhere.
func EditsText(patch *manifest.Patch) bool { return anyMap(patch.Body, isTextDirective) }

func isTextDirective(content map[string]any) bool {
	_, is := textedit.ReadDirective(content)
	return is
}

// dependsOutsideText leaves edited strings out of DependsOnObject, since their record can tell by itself whether they hold.
func dependsOutsideText(patch any) bool {
	switch patch := patch.(type) {
	case map[string]any:
		return !isTextDirective(patch) && (dependsOnObject(patch) || slices.ContainsFunc(slices.Collect(maps.Values(patch)), dependsOutsideText))
	case []any:
		return slices.ContainsFunc(patch, dependsOutsideText)
	}
	return false
}
