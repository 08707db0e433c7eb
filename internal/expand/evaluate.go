package expand

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/textedit"
)

// Fault is a mistake in a patch that shows only beside an object.
type Fault struct {
	// Field is spelt as in spec.containers[name=app].image.
	Field string
	Class problem.Class
	Err   error
}

func (f *Fault) Error() string { return strings.TrimPrefix(f.Field+": "+f.Err.Error(), ": ") }

func (f *Fault) Unwrap() error { return f.Err }

// place is one field of the object, with what a patch has to know of it.
type place struct {
	field  string
	schema fields.Type
	base   fields.Cell
	// inOneValue is set inside a value that the server treats as one, where fields.Overlay makes the change.
	inOneValue bool
	// opened is set inside a $key entry or a string. No released patch reached there, so a directive is never data.
	opened bool
	// guessed is Input.SchemaGuessed.
	guessed bool
	// replaced is set beneath $patch: replace, where a field that the patch leaves out disappears.
	replaced bool
	// underWildcard is set beneath an entry that only "*" names.
	underWildcard bool
	// secret is set at and beneath a Secret's data, whose content no message may repeat.
	secret bool
}

func (p place) key(name string) place {
	p.field, p.schema, p.base = strings.TrimPrefix(p.field+"."+name, "."), p.schema.Field(name), p.base.Key(name)
	return p
}

// inside returns the place of a tree that has no schema, such as the one that the string at p holds.
func (p place) inside(tree fields.Cell) place {
	return place{field: p.field, base: tree, inOneValue: true, opened: true, underWildcard: p.underWildcard, secret: p.secret}
}

// isData reports whether a map that looks like a directive is a value. Released patches could set it wherever the schema allows it.
func (p place) isData(patch any) bool {
	_, isText := p.base.Value.(string)
	return !p.opened && !p.guessed && !isText && p.schema.Accepts(patch)
}

// unchanged is what a directive comes to when it has nothing to do.
func (p place) unchanged() fields.Cell {
	if p.replaced {
		return p.base
	}
	return fields.Cell{}
}

// evaluator takes out of a patch all that depends on the object.
//
// Its methods take layers: the parts of the patch that speak of one field, weakest first. There are several where
// a wildcard and a named entry meet. They return an absent cell for a field that the patch leaves alone.
type evaluator struct {
	// isSecret is set when the object is a Secret, whose data is stored in base64.
	isSecret bool
	faults   []error
	warnings []string
	// updates holds the outcome of each $patch: update beneath a wildcard. It is nil once any entry has matched.
	updates map[string]error
	// nested is set inside a string, and edits the strings that stand in its text.
	nested textedit.Nested
	// mayChangeLater is set when an edit of a string found nothing to do, and so leaves no record that could show drift.
	mayChangeLater bool
}

func newEvaluator() *evaluator { return &evaluator{updates: map[string]error{}} }

func (e *evaluator) fail(at place, format string, args ...any) fields.Cell {
	e.faults = append(e.faults, &Fault{at.field, problem.Invalid, fmt.Errorf(format, args...)})
	return fields.Cell{}
}

func (e *evaluator) warn(at place, format string, args ...any) {
	e.warnings = append(e.warnings, at.field+": "+fmt.Sprintf(format, args...))
}

func (e *evaluator) err() error {
	errs := slices.Clone(e.faults)
	for _, name := range slices.Sorted(maps.Keys(e.updates)) {
		errs = append(errs, e.updates[name])
	}
	return errors.Join(errs...)
}

func (e *evaluator) value(at place, layers []any) fields.Cell {
	patch := layers[len(layers)-1]
	if at.schema.IsUndeclared() || len(layers) == 1 && !at.opened && !mayHoldDirective(patch) {
		return fields.Holding(patch)
	}
	if word, argument := fields.ReadValueDirective(patch); word != "" {
		return e.directive(at, word, argument)
	}
	switch patch := patch.(type) {
	case map[string]any:
		if e.checkWords(at, patch) {
			return e.mapping(at, strongest[map[string]any](layers))
		}
		return fields.Cell{}
	case []any:
		return e.list(at, strongest[[]any](layers))
	}
	return fields.Holding(patch)
}

// strongest returns the layers that count. The weaker ones are hidden by one that replaces, or that is no T.
func strongest[T map[string]any | []any](layers []any) []T {
	var counted []T
	for _, layer := range slices.Backward(layers) {
		part, fits := layer.(T)
		if word, _ := fields.ReadValueDirective(layer); !fits || word != "" {
			break
		}
		counted = slices.Insert(counted, 0, part)
		if fields.VerbOf(layer) == fields.VerbReplace {
			break
		}
	}
	return counted
}

func (e *evaluator) directive(at place, word string, argument any) fields.Cell {
	written := map[string]any{word: argument}
	switch {
	case at.isData(written):
		e.warn(at, "%s is sent as data, as the field takes any value and does not hold a string", word)
		return fields.Holding(written)
	case word == fields.Regex:
		return e.replaceMatches(at, argument)
	case word != fields.Default:
		return e.editText(at, textedit.Directive{Format: textedit.Format(word), Patch: argument})
	case argument == nil:
		return e.fail(at, "$default needs a value; to remove the field, write null in its place")
	case at.base.Value != nil:
		return at.unchanged()
	}
	return e.value(at, []any{argument})
}

// checkWords looks for misspelt directives among a map's keys. It fails, and reports false, where such a key cannot be data.
func (e *evaluator) checkWords(at place, patch map[string]any) bool {
	_, isText := at.base.Value.(string)
	for _, key := range slices.Sorted(maps.Keys(patch)) {
		suggestion := problem.DidYouMean(key, fields.ValueDirectives())
		switch misplaced := at.schema.IsScalar() || isText && at.opened && suggestion != ""; {
		case !strings.HasPrefix(key, "$") || key == fields.Directive:
		case misplaced:
			e.fail(at, "%s", fields.ExplainStrayWord(key))
			return false
		case suggestion != "" && len(patch) == 1:
			e.warn(at, "%s is sent as data%s", key, suggestion)
		}
	}
	return true
}

func (e *evaluator) mapping(at place, layers []map[string]any) fields.Cell {
	verb, parts := "", map[string][]any{}
	for _, layer := range layers {
		for key, part := range layer {
			if key != fields.Directive {
				parts[key] = append(parts[key], part)
			} else if verb != fields.VerbReplace && part != fields.VerbUpdate {
				verb = fields.VerbOf(layer)
			}
		}
	}
	startsOneValue := !at.inOneValue && !at.schema.MergesKeys()
	at.inOneValue, at.replaced = at.inOneValue || startsOneValue, at.replaced || verb == fields.VerbReplace
	result := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(parts)) {
		below := at.key(key)
		below.secret = below.secret || e.isSecret && below.field == secretData
		if cell := e.value(below, parts[key]); cell.Present {
			result[key] = cell.Value
		}
	}
	if len(result) == 0 && len(parts) > 0 && !at.replaced {
		return fields.Cell{}
	}
	// A directive speaks of one key, so the others stay even where the server would set the whole map.
	if verb == "" && startsOneValue && !at.replaced && !fields.Equal(result, layers[len(layers)-1]) {
		verb = fields.VerbMerge
	}
	if verb != "" {
		result[fields.Directive] = verb
	}
	return fields.Holding(result)
}

// mayHoldDirective reports whether part of a patch has a word of the language that is not plain, or a misspelt one.
func mayHoldDirective(patch any) bool {
	return anyMap(patch, func(content map[string]any) bool {
		for key := range content {
			if strings.HasPrefix(key, "$") && key != fields.Directive && key != fields.DeletedValue {
				return true
			}
		}
		return dependsOnObject(content)
	})
}

// dependsOnObject looks at one map, and not beneath it.
func dependsOnObject(content map[string]any) bool {
	word, _ := fields.ReadValueDirective(content)
	verb := fields.VerbOf(content)
	return word != "" || fields.IsWildcard(content) || verb == fields.VerbUpdate || verb == fields.VerbMerge && content[fields.ListKey] != nil
}

// anyMap reports whether a test holds for any map in a value.
func anyMap(v any, test func(map[string]any) bool) bool {
	switch v := v.(type) {
	case map[string]any:
		for _, part := range v {
			if anyMap(part, test) {
				return true
			}
		}
		return test(v)
	case []any:
		return slices.ContainsFunc(v, func(entry any) bool { return anyMap(entry, test) })
	}
	return false
}
