package fields

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Shape is what is known of an object's structure. Field sets tell enough, so a plain patch needs no schema.
type Shape map[Path]branch

type branch struct {
	// A field with no fixed type can have the children of a map in one version of an object, and be a list in another.
	hasChildren, hasEntries bool
	keys                    []string
}

// Learn adds the members of a field set.
func (s Shape) Learn(paths ...Path) Shape {
	for _, path := range paths {
		if _, known := s[path]; known {
			continue
		}
		s[path] = branch{}
		for ; path != ""; path = path.Parent() {
			parent, known := s[path.Parent()]
			parent.hasChildren = true
			if path.IsEntry() {
				parent.hasEntries = true
				parent.keys = slices.Compact(slices.Sorted(slices.Values(append(keyNames(path.Last()), parent.keys...))))
			}
			s[path.Parent()] = parent
			if known {
				break
			}
		}
	}
	return s
}

// IsLeaf reports whether nothing is known to lie beneath a path.
func (s Shape) IsLeaf(path Path) bool { return !s[path].hasChildren }

// Follow returns the path for a field as the server's errors spell it, spec.containers[0].env, as far as obj has it.
// Each entry in it is named by its keys.
func (s Shape) Follow(obj map[string]any, field string) Path {
	var path Path
	here := Holding(obj)
	for step, rest := ParseField(field, obj).Cut(); step != ""; step, rest = rest.Cut() {
		if step.IsEntry() {
			here = here.entry(step.FindIn(here.Entries()))
			step = Path("").step(entryStep(here.Value, s[path].keys))
		} else {
			here = here.Key(step.Name())
		}
		if !here.Present || step.IsEntry() && s.IsLeaf(path) {
			break
		}
		path += step
	}
	return path
}

func (s Shape) formOf(path Path, before, after Cell) Form {
	branch, known := s[path]
	switch {
	case AllAre[map[string]any](before, after):
		if !known || branch.hasChildren || IsEmpty(before.Value) && IsEmpty(after.Value) {
			return Map
		}
	case branch.hasChildren && before.Value != nil && after.Value != nil && (AllAre[map[string]any](before) || AllAre[map[string]any](after)):
		return Map
	case AllAre[[]any](before, after) && branch.hasEntries:
		return List
	}
	return Leaf
}

// Difference is one field in two versions of an object.
type Difference struct {
	Path Path
	Form Form
	// Keys names the fields that identify the entries of a list.
	Keys          []string
	Before, After Cell
}

// Changed reports whether the two versions differ here.
func (d Difference) Changed() bool { return !d.Before.Equal(d.After) }

// Added reports whether only the later version has the field.
func (d Difference) Added() bool { return !d.Before.Present && d.After.Present }

// Removed reports whether only the earlier version has the field.
func (d Difference) Removed() bool { return d.Before.Present && !d.After.Present }

// IsValue reports whether either version has a value of its own here, rather than only fields beneath.
func (d Difference) IsValue() bool {
	return d.Form == Leaf || d.Form == Map && (d.Before.Value != nil || d.After.Value != nil)
}

// FitsMap reports whether the cells would be the same in the form Map.
func (d Difference) FitsMap() bool {
	fits := func(c Cell) bool {
		_, isMap := c.Value.(map[string]any)
		return !c.Present || c.Value != nil && !isMap
	}
	return d.Form == Map || d.Form == Leaf && fits(d.Before) && fits(d.After)
}

// In returns this field's cell in an object.
func (d Difference) In(obj map[string]any) Cell { return ValueAt(obj, d.Path).As(d.Form, d.Keys) }

// FoundBy is In for a loop over many fields.
func (d Difference) FoundBy(finder *Finder) Cell { return finder.Find(d.Path).As(d.Form, d.Keys) }

// keylessStep is the step to an entry that has none of its list's keys. ParsePath refuses it, so no record may hold it.
const keylessStep = "k:{}"

type differ struct {
	shape Shape
	// also holds the fields that are to be listed even if they are equal, until they have been. named leads to them.
	also  map[Path]bool
	named Shape
	found []Difference
	err   error
}

// Diff lists the fields that differ, and those named in also, parents first. The list is complete even with an error.
func Diff(before, after map[string]any, shape Shape, also []Path) ([]Difference, error) {
	d := differ{shape: shape, named: Shape{}.Learn(also...), also: map[Path]bool{}}
	for _, path := range also {
		d.also[path] = true
	}
	d.children("", Map, Holding(before), Holding(after))
	// What is left is in neither version: the server leaves out zero values.
	for path := range d.also {
		d.found = append(d.found, Difference{Path: path, Form: Leaf})
	}
	slices.SortFunc(d.found, func(a, b Difference) int { return cmp.Compare(a.Path, b.Path) })
	return d.found, d.err
}

func (d *differ) visit(path Path, before, after Cell) {
	if _, named := d.named[path]; !named && before.Equal(after) {
		return
	}
	found := Difference{Path: path, Form: d.shape.formOf(path, before, after), Keys: d.shape[path].keys}
	found.Before, found.After = before.As(found.Form, found.Keys), after.As(found.Form, found.Keys)
	if d.also[path] || found.Changed() {
		d.found = append(d.found, found)
		delete(d.also, path)
	}
	d.children(path, found.Form, before, after)
}

func (d *differ) children(path Path, form Form, before, after Cell) {
	// A leaf has fields beneath it only where a map takes the place of a null.
	if form == Leaf && !d.shape[path].hasChildren {
		return
	}
	from, to := d.split(path, before.Value), d.split(path, after.Value)
	all := maps.Clone(from)
	maps.Copy(all, to)
	for below := range all {
		switch {
		case below.Last() == keylessStep && !Equal(from[below], to[below]):
			d.err = fmt.Errorf("%s would gain or lose an entry with no %s, and the server cannot track such an entry; give it one, or change the list with kubectl edit",
				path, strings.Join(d.shape[path].keys, " or "))
		case len(from[below]) <= 1 && len(to[below]) <= 1:
			d.visit(below, only(from[below]), only(to[below]))
		case !Equal(from[below], to[below]):
			d.err = fmt.Errorf("the live object has %s more than once, and the server would collapse them; remove the duplicate with kubectl edit first", below)
		}
	}
}

func (d *differ) split(path Path, v any) map[Path][]any {
	children := map[Path][]any{}
	switch v := v.(type) {
	case map[string]any:
		for name, content := range v {
			children[path.Field(name)] = []any{content}
		}
	case []any:
		if !d.shape[path].hasEntries {
			break
		}
		for _, entry := range v {
			below := path.step(entryStep(entry, d.shape[path].keys))
			children[below] = append(children[below], entry)
		}
	}
	return children
}

// only returns the cell of a child that split has found at most once.
func only(values []any) Cell {
	if len(values) == 0 {
		return Cell{}
	}
	return Holding(values[0])
}
