package fields

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// Path leads to a field. It holds its steps as managedFields spells them (f:spec, k:{"name":"app"}, v:"x"),
// each after a NUL, so that it can be a map key and parents sort before their children.
type Path string

const (
	separator   = "\x00"
	fieldPrefix = "f:"
	// No valid UTF-8 holds this byte, so it can stand for a NUL inside a name.
	escapedSeparator = "\xff"
)

// At returns the path through the named fields.
func At(names ...string) Path {
	var p Path
	for _, name := range names {
		p = p.Field(name)
	}
	return p
}

// ParsePath is the reverse of Steps.
func ParsePath(steps []string) (Path, error) {
	var p Path
	for _, step := range steps {
		element, err := fieldpath.DeserializePathElement(step)
		if err != nil || !utf8.ValidString(step) || element.Index != nil || element.Key != nil && !isSpellable(*element.Key) {
			return "", fmt.Errorf("%q is not a step of a field path", step)
		}
		p = p.step(stepOf(element))
	}
	return p, nil
}

// isSpellable reports whether a key can be written and read back. The library does not escape the names of key fields.
func isSpellable(key value.FieldList) bool {
	return len(key) > 0 && !slices.ContainsFunc(key, func(f value.Field) bool { return JSON(f.Name) != `"`+f.Name+`"` })
}

// pathsOf lists the members of a field set.
func pathsOf(set *fieldpath.Set) []Path {
	var paths []Path
	var walk func(Path, *fieldpath.Set)
	walk = func(parent Path, set *fieldpath.Set) {
		set.Members.Iterate(func(e fieldpath.PathElement) { paths = append(paths, parent.step(stepOf(e))) })
		set.Children.Iterate(func(e fieldpath.PathElement) { walk(parent.step(stepOf(e)), set.WithPrefix(e)) })
	}
	walk("", set)
	return paths
}

// setOf is the reverse of pathsOf.
func setOf(paths []Path) *fieldpath.Set {
	set := fieldpath.NewSet()
	// Sorted input makes each insertion an append.
	for _, p := range slices.Sorted(slices.Values(paths)) {
		set.Insert(p.elements())
	}
	return set
}

// Field returns the path to a key of the map at p.
func (p Path) Field(name string) Path { return p.step(fieldPrefix + name) }

// Entry returns the path to an entry of the list at p. step is as in the cell of a List.
func (p Path) Entry(step string) Path { return p.step(step) }

func (p Path) step(step string) Path {
	return p + separator + Path(strings.ReplaceAll(step, separator, escapedSeparator))
}

// Steps returns the steps as managedFields spells them.
func (p Path) Steps() []string {
	steps := strings.Split(string(p), separator)[1:]
	for i, step := range steps {
		steps[i] = strings.ReplaceAll(step, escapedSeparator, separator)
	}
	return steps
}

// Parent returns the path without its last step.
func (p Path) Parent() Path { return p[:max(strings.LastIndex(string(p), separator), 0)] }

// Cut splits the first step off.
func (p Path) Cut() (first, rest Path) {
	if end := strings.Index(strings.TrimPrefix(string(p), separator), separator); end >= 0 {
		return p[:end+1], p[end+1:]
	}
	return p, ""
}

// Index returns the index that p ends with, if its last step is one.
func (p Path) Index() (int, bool) {
	if index := elementOf(p.Last()).Index; index != nil {
		return *index, true
	}
	return 0, false
}

// Last returns the last step.
func (p Path) Last() string {
	return strings.ReplaceAll(string(p[strings.LastIndex(string(p), separator)+1:]), escapedSeparator, separator)
}

// Name returns the key of the map that p ends with.
func (p Path) Name() string { return strings.TrimPrefix(p.Last(), fieldPrefix) }

// Ancestors yields the paths above p, nearest first.
func (p Path) Ancestors() iter.Seq[Path] {
	return func(yield func(Path) bool) {
		for above := p.Parent(); above != "" && yield(above); above = above.Parent() {
			continue
		}
	}
}

// EnclosingEntry returns the nearest list entry above p, or "" if there is none.
func (p Path) EnclosingEntry() Path {
	for above := range p.Ancestors() {
		if above.IsEntry() {
			return above
		}
	}
	return ""
}

// Within reports whether p is root or lies beneath it.
func (p Path) Within(root Path) bool {
	return strings.HasPrefix(string(p), string(root)) && (len(p) == len(root) || p[len(root)] == separator[0])
}

// WithinAny reports whether p is one of the roots or lies beneath one.
func (p Path) WithinAny(roots map[Path]bool) bool {
	for ; p != ""; p = p.Parent() {
		if roots[p] {
			return true
		}
	}
	return false
}

// IsEntry reports whether p leads to an entry of a list.
func (p Path) IsEntry() bool { return p != "" && !strings.HasPrefix(p.Last(), fieldPrefix) }

// IsKey reports whether p leads to a field that identifies its list entry, such as a container's name.
func (p Path) IsKey() bool {
	return p.Parent().IsEntry() && slices.Contains(keyNames(p.Parent().Last()), strings.TrimPrefix(p.Last(), fieldPrefix))
}

// String spells the path for people: spec.template.spec.containers[name=app].image.
func (p Path) String() string {
	var text strings.Builder
	for _, step := range p.Steps() {
		if name, ok := strings.CutPrefix(step, fieldPrefix); ok {
			text.WriteString("." + name)
		} else {
			text.WriteString("[" + DescribeEntry(step) + "]")
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

// DescribeEntry spells the step to a list entry for people: name=app.
func DescribeEntry(step string) string {
	element := elementOf(step)
	if element.Value != nil {
		return fmt.Sprintf("=%v", (*element.Value).Unstructured())
	}
	if element.Key == nil {
		return step
	}
	var keys []string
	for _, key := range *element.Key {
		keys = append(keys, fmt.Sprintf("%s=%v", key.Name, key.Value.Unstructured()))
	}
	return strings.Join(keys, ",")
}

func (p Path) elements() fieldpath.Path {
	var elements fieldpath.Path
	for _, step := range p.Steps() {
		elements = append(elements, elementOf(step))
	}
	return elements
}

// elementOf and stepOf cannot fail on the steps of a Path, which were all made or checked in this package.
func elementOf(step string) fieldpath.PathElement {
	if name, ok := strings.CutPrefix(step, fieldPrefix); ok {
		return fieldpath.FieldNameElement(name)
	}
	element, _ := fieldpath.DeserializePathElement(step)
	return element
}

func stepOf(element fieldpath.PathElement) string {
	if element.FieldName != nil {
		return fieldPrefix + *element.FieldName
	}
	step, _ := fieldpath.SerializePathElement(element)
	return step
}

// entryStep returns the step to an entry of a list with these key fields. With none, the list is a set of values.
func entryStep(entry any, keys []string) string {
	if len(keys) == 0 {
		return stepOf(fieldpath.ValueElement(value.NewValueInterface(entry)))
	}
	content, _ := entry.(map[string]any)
	var key value.FieldList
	for _, name := range keys {
		if v, ok := content[name]; ok {
			key = append(key, value.Field{Name: name, Value: value.NewValueInterface(v)})
		}
	}
	key.Sort()
	return stepOf(fieldpath.PathElement{Key: &key})
}

func keyNames(step string) []string {
	var names []string
	if key := elementOf(step).Key; key != nil {
		for _, field := range *key {
			names = append(names, field.Name)
		}
	}
	return names
}
