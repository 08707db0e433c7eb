package expand

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch"
	"kpatch.io/kpatch/internal/patch/textedit"
	"kpatch.io/kpatch/internal/problem"
)

// Fault is a mistake in a patch that shows only beside an object.
type Fault struct {
	// Field is spelt as in spec.containers[name=app].image.
	Field string
	At    problem.Position
	Class problem.Class
	Err   error
}

func (f *Fault) Error() string { return strings.TrimPrefix(f.Field+": "+f.Err.Error(), ": ") }

func (f *Fault) Unwrap() error { return f.Err }

// place is one field of the object, with what a patch has to know of it.
type place struct {
	// field is spelt for messages, and name is the last key in it.
	field, name string
	// line is where the patch speaks of the field.
	line   problem.Position
	schema fields.Type
	// base is the field's value without the patch, and around is the map that holds it.
	base, around fields.Cell
	// inAtomic is set inside an atomic map or list, where fields.Overlay makes the change.
	inAtomic bool
	// inValue is set inside an entry of an atomic list, or inside a string. Nothing there is a field to the server,
	// so Review.CheckAtomicValues cannot see what a patch drops.
	inValue bool
	// inText is set inside a string, whose text has no schema.
	inText bool
	// replaced is set beneath $patch: replace, where a field that the patch leaves out disappears.
	replaced bool
	// underWildcard is set beneath an entry that only "*" names.
	underWildcard bool
	// secret is set at and beneath a Secret's data, whose content no message may repeat.
	secret bool
	// asKubectl is set throughout a patch of one of kubectl's types.
	asKubectl bool
	// inBase64 is set where the object stores its strings encoded: in a Secret's data and a ConfigMap's binaryData.
	inBase64 bool
}

func (p place) key(name string) place {
	p.name, p.around = name, p.base
	p.field, p.schema, p.base = strings.TrimPrefix(p.field+"."+name, "."), p.schema.Field(name), p.base.Key(name)
	return p
}

// unchanged is what a directive comes to when it has nothing to do.
func (p place) unchanged() fields.Cell {
	if p.replaced {
		return p.base
	}
	return fields.Cell{}
}

// evaluator turns the parts of a patch that depend on the object into plain fields.
//
// Its methods take layers: the parts of the patch that speak of one field, weakest first. There are several where
// a wildcard and a named entry meet. They return an absent cell for a field that the patch leaves alone.
type evaluator struct {
	// isSecret is set when the object is a Secret, whose data is stored in base64.
	isSecret bool
	faults   []error
	warnings []string
	// unmatched holds the warnings that matter only on a first run.
	unmatched []string
	// updated holds the entries with $patch: update that have matched, and missed those beneath a wildcard that some list lacks.
	updated map[patch.Node]bool
	missed  []missedUpdate
	// nested is set inside a string, and edits the strings that stand in its text.
	nested textedit.Nested
	// hasTexts is set once the result holds an editedText.
	hasTexts bool
	// mayChangeLater is set when an edit of a string found nothing to do, and so leaves no record that could show drift.
	mayChangeLater bool
}

type missedUpdate struct {
	entry patch.Node
	fault error
}

func newEvaluator() *evaluator { return &evaluator{updated: map[patch.Node]bool{}} }

func (e *evaluator) fail(at place, format string, args ...any) fields.Cell {
	e.faults = append(e.faults, &Fault{at.field, at.line, problem.Invalid, fmt.Errorf(format, args...)})
	return fields.Cell{}
}

func (e *evaluator) warn(at place, format string, args ...any) {
	e.warnings = append(e.warnings, at.field+": "+fmt.Sprintf(format, args...))
}

func (e *evaluator) err() error {
	errs := slices.Clone(e.faults)
	for _, missed := range e.missed {
		if !e.updated[missed.entry] {
			errs = append(errs, missed.fault)
		}
	}
	return errors.Join(errs...)
}

func (e *evaluator) value(at place, layers []patch.Node) (cell fields.Cell) {
	last := layers[len(layers)-1]
	if at.schema.IsUndeclared() || len(layers) == 1 && !at.inValue && !patch.Any(last, needsEvaluating) {
		return fields.Holding(last.Data())
	}
	at.line = cmp.Or(last.At(), at.line)
	switch n := last.(type) {
	case *patch.Directive:
		return e.directive(at, n)
	case *patch.Map:
		if e.checkWords(at, n) {
			cell = e.mapping(at, strongest[*patch.Map](layers))
		}
	case *patch.List:
		cell = e.list(at, strongest[*patch.List](layers))
	default:
		return fields.Holding(n.Data())
	}
	e.checkKind(at, cell.Value)
	return cell
}

// strongest returns the layers that count. The weaker ones are hidden by one that replaces, or that is no T.
func strongest[T patch.Node](layers []patch.Node) []T {
	var counted []T
	for _, layer := range slices.Backward(layers) {
		part, fits := layer.(T)
		if !fits {
			break
		}
		counted = slices.Insert(counted, 0, part)
		if patch.VerbOf(layer) == fields.VerbReplace {
			break
		}
	}
	return counted
}

func (e *evaluator) directive(at place, d *patch.Directive) fields.Cell {
	switch action := d.Action.(type) {
	case patch.Default:
		if at.base.Value != nil {
			return at.unchanged()
		}
		return e.value(at, []patch.Node{d.Argument})
	case patch.Regex:
		return e.replaceMatches(at, action, d.Argument)
	case patch.TextEdit:
		return e.editText(at, action.Directive, d.Argument)
	case patch.Invalid:
		return e.fail(at, "%w", action.Err)
	}
	return e.fail(at, "%s cannot be evaluated", d.Word)
}

// checkWords refuses, and reports false for, a key that starts with $ in a map which stands for a scalar.
func (e *evaluator) checkWords(at place, m *patch.Map) bool {
	for _, key := range m.Names() {
		if strings.HasPrefix(key, "$") && at.schema.IsScalar() {
			e.fail(at, "%s", patch.ExplainStrayWord(key))
			return false
		}
	}
	return true
}

func (e *evaluator) mapping(at place, layers []*patch.Map) fields.Cell {
	verb, parts := "", map[string][]patch.Node{}
	for _, layer := range layers {
		for key, part := range layer.Fields {
			name := patch.FieldName(key)
			parts[name] = append(parts[name], part)
		}
		if verb != fields.VerbReplace && layer.Verb != fields.VerbUpdate {
			verb = cmp.Or(layer.Verb, verb)
		}
	}
	startsAtomic := !at.inAtomic && !at.schema.MergesKeys()
	at.inAtomic, at.replaced = at.inAtomic || startsAtomic, at.replaced || verb == fields.VerbReplace
	result := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(parts)) {
		below := at.key(key)
		if at.field == "" && !at.inText {
			below.secret = e.isSecret && key == secretData
			below.inBase64 = below.secret || key == binaryData
		}
		if last := parts[key][len(parts[key])-1]; !below.base.Present && editsString(last) {
			below.line = last.At()
			e.checkAbsentKey(below)
		}
		if cell := e.value(below, parts[key]); cell.Present {
			result[key] = cell.Value
		}
	}
	if len(result) == 0 && len(parts) > 0 && !at.replaced {
		return fields.Cell{}
	}
	// A directive speaks of one key, so the others stay even where the server would set the whole map.
	if verb == "" && startsAtomic && !at.replaced && !fields.Equal(result, patch.Unescaped(layers[len(layers)-1].Data())) {
		verb = fields.VerbMerge
	}
	if verb != "" {
		result[fields.Directive] = verb
	}
	return fields.Holding(result)
}

// needsEvaluating reports whether a node is more than plain fields, or has a key that may be a misspelt directive.
func needsEvaluating(n patch.Node) bool {
	m, isMap := n.(*patch.Map)
	return comesToOtherFields(n) || isMap && slices.ContainsFunc(m.Names(), func(key string) bool { return strings.HasPrefix(key, "$") && key != fields.DeletedValue })
}

// comesToOtherFields reports whether a node itself, rather than one beneath it, may come to other fields than it spells.
func comesToOtherFields(n patch.Node) bool {
	switch n := n.(type) {
	case *patch.Map:
		return fields.IsWildcard(n.Data()) || n.Verb == fields.VerbUpdate || slices.ContainsFunc(n.Names(), patch.IsEscaped)
	case *patch.List:
		return len(n.Keys) > 0
	}
	return isDirective(n)
}

func isDirective(n patch.Node) bool {
	_, is := n.(*patch.Directive)
	return is
}
