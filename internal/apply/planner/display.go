package planner

import (
	"encoding/json"
	"fmt"
	"strings"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

// This file shows the content of an object to people, with a Secret's values masked.

const (
	// A value longer than this is not spelt out in a message.
	shownValue = 200
	// At most this many paths are spelt out in one message.
	listedPaths = 20
	// No copy of a Secret, however it is encoded, fits in an annotation of this length.
	shortAnnotation = 64
)

// Change is one field before and after. A Secret's values are masked.
type Change struct {
	Path     string
	From, To fields.Cell
}

// Asked lists what a patch names, for when there is no object to compare it with.
func Asked(ref object.Ref, body map[string]any, secrets *object.Redactor) []Change {
	return Snapshot{Ref: ref, Secrets: secrets}.ChangesBetween(nil, body, fields.Shape{})
}

// ChangesBetween lists values, whole list entries that come or go, and lists whose order changes.
func (s Snapshot) ChangesBetween(before, after map[string]any, shape fields.Shape) []Change {
	// The list is complete even with a duplicate key.
	differences, _ := fields.Diff(before, after, shape, nil)
	var changes []Change
	var whole fields.Path
	from, to := fields.NewFinder(before), fields.NewFinder(after)
	for _, f := range differences {
		switch {
		case whole != "" && f.Path.Within(whole):
		case f.Form == fields.List && fields.Reordered(f.Before.Entries(), f.After.Entries()):
			changes = append(changes, Change{Path: f.Path.String(), From: order(f.Before), To: order(f.After)})
		case f.IsValue() || f.Path.IsEntry() || fields.IsEmpty(from.Find(f.Path).Value) && fields.IsEmpty(to.Find(f.Path).Value):
			changes, whole = append(changes, s.changeAt(f.Path, from, to)), f.Path
		}
	}
	return changes
}

func order(list fields.Cell) fields.Cell {
	var entries []any
	for _, step := range list.Entries() {
		entries = append(entries, fields.DescribeEntry(fmt.Sprint(step)))
	}
	return fields.Holding(entries)
}

func (s Snapshot) changeAt(path fields.Path, before, after *fields.Finder) Change {
	return Change{Path: path.String(), From: s.masked(path, before.Find(path)), To: s.masked(path, after.Find(path))}
}

func (s Snapshot) masks() bool { return s.Secrets != nil && s.Ref.IsSecret() }

func (s Snapshot) masked(path fields.Path, cell fields.Cell) fields.Cell {
	sensitive := path.Within(fields.At("data")) || path.Within(fields.At("stringData")) || lastApplied().Within(path) ||
		path.Parent() == lastApplied().Parent() && mayHoldCopy(cell.Value)
	if s.masks() && sensitive && !fields.IsEmpty(cell.Value) {
		return fields.Holding(object.Mask)
	}
	return cell
}

// mayHoldCopy reports whether an annotation of a Secret is more than a short phrase. Deployment tools keep a copy of the whole
// object in one, often encoded, and after a rotation the values in it are no longer known for what they are.
func mayHoldCopy(annotation any) bool {
	text, _ := annotation.(string)
	return len(text) > shortAnnotation || strings.ContainsAny(text, "{\n")
}

func lastApplied() fields.Path { return fields.At("metadata", "annotations", object.LastApplied) }

// Versions returns the object before and after a step, with no bookkeeping, or nil twice if they are the same.
func (p Plan) Versions(step *Step) (before, after map[string]any) {
	if fields.Equal(step.Before, step.After) {
		return nil, nil
	}
	before, after = p.withoutBookkeeping(step.Before), p.withoutBookkeeping(step.After)
	if !p.masks() {
		return before, after
	}
	paths := map[fields.Path]bool{lastApplied(): true}
	for _, content := range []map[string]any{before, after} {
		data, _ := content["data"].(map[string]any)
		for key := range data {
			paths[fields.At("data", key)] = true
		}
		for key, annotation := range view.Map(content).Child("metadata", "annotations") {
			if mayHoldCopy(annotation) {
				paths[fields.At("metadata", "annotations", key)] = true
			}
		}
	}
	for path := range paths {
		maskPair(before, after, path, p.changedInside(step, path))
	}
	return before, after
}

// maskPair hides a value in both versions, but not whether it changes, nor at which paths inside it.
func maskPair(before, after map[string]any, path fields.Path, inside string) {
	from, to := fields.ValueAt(before, path), fields.ValueAt(after, path)
	fromMask, toMask := object.Mask, object.Mask
	if from.Present && to.Present && !from.Equal(to) {
		fromMask, toMask = object.Mask+" (before)", object.Mask+" (after)"
	}
	if inside != "" && !from.Equal(to) {
		toMask = object.Mask + " (after, changed at " + inside + ")"
	}
	if from.Present {
		fields.Put(before, path, fromMask)
	}
	if to.Present {
		fields.Put(after, path, toMask)
	}
}

// withoutBookkeeping returns content as an object, without the empty map of annotations that a record keeps alive.
func (s Snapshot) withoutBookkeeping(content map[string]any) map[string]any {
	shown := s.asObject(content)
	if len(shown.GetAnnotations()) == 0 {
		shown.SetAnnotations(nil)
	}
	return shown.Object
}

// show spells a value for a message. A long one is left out whole, since half a secret would not be recognised and masked.
func show(cell fields.Cell) string { return showUpTo(cell, shownValue) }

func showUpTo(cell fields.Cell, limit int) string {
	switch {
	case !cell.Present:
		return "unset"
	case fields.Equal(cell.Value, object.Mask):
		return object.Mask
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(cell.Value) != nil || text.Len() > limit {
		return fmt.Sprintf("a value of %d bytes (see kpatch diff)", text.Len())
	}
	return strings.TrimSpace(text.String())
}

func listManagers(managers []string) string { return `"` + strings.Join(managers, `" and "`) + `"` }

// listPaths spells sorted paths, without those beneath another.
func listPaths(paths []fields.Path) string {
	var listed []string
	var last fields.Path
	for _, path := range paths {
		if last == "" || !path.Within(last) {
			listed, last = append(listed, path.String()), path
		}
	}
	if len(listed) > listedPaths {
		return fmt.Sprintf("%s and %d more", strings.Join(listed[:listedPaths], ", "), len(listed)-listedPaths)
	}
	return strings.Join(listed, ", ")
}
