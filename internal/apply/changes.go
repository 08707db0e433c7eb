package apply

import (
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/object"
)

// A value longer than this is not spelt out in a message.
const shownValue = 200

// Change is one field before and after. A Secret's values are masked.
type Change struct {
	Path     string
	From, To fields.Cell
}

// Asked lists what a patch names, for when there is no object to compare it with.
func (e *Engine) Asked(ref object.Ref, body map[string]any) []Change {
	return (&Plan{Engine: e, Ref: ref}).changesBetween(nil, body, fields.Shape{})
}

// changesBetween lists values, whole list entries that come or go, and lists whose order changes.
func (p *Plan) changesBetween(before, after map[string]any, shape fields.Shape) []Change {
	// The list is complete even with a duplicate key.
	differences, _ := fields.Diff(before, after, shape, nil)
	var changes []Change
	var whole fields.Path
	for _, d := range differences {
		switch {
		case whole != "" && d.Path.Within(whole):
		case d.Form == fields.List && fields.Reordered(d.Before.Entries(), d.After.Entries()):
			changes = append(changes, Change{Path: d.Path.String(), From: order(d.Before), To: order(d.After)})
		case d.IsValue() || d.Path.IsEntry() || isBare(before, d.Path) && isBare(after, d.Path):
			changes, whole = append(changes, p.changeAt(d.Path, before, after)), d.Path
		}
	}
	return changes
}

func isBare(content map[string]any, path fields.Path) bool {
	v, _ := fields.Lookup(content, path)
	return fields.IsEmpty(v)
}

func order(list fields.Cell) fields.Cell {
	var entries []any
	for _, step := range list.Entries() {
		entries = append(entries, fields.DescribeEntry(fmt.Sprint(step)))
	}
	return fields.Holding(entries)
}

func (p *Plan) changeAt(path fields.Path, before, after map[string]any) Change {
	read := func(content map[string]any) fields.Cell {
		return p.masked(path, fields.Read(content, path, fields.Leaf, nil))
	}
	return Change{Path: path.String(), From: read(before), To: read(after)}
}

func (p *Plan) masks() bool { return p.Secrets != nil && p.Ref.IsSecret() }

func (p *Plan) masked(path fields.Path, cell fields.Cell) fields.Cell {
	sensitive := path.Within(fields.At("data")) || path.Within(fields.At("stringData")) || lastApplied().Within(path)
	if p.masks() && sensitive && !fields.IsEmpty(cell.Value) {
		return fields.Holding(object.Mask)
	}
	return cell
}

func lastApplied() fields.Path { return fields.At("metadata", "annotations", object.LastApplied) }

// Versions returns the object before and after a step, with no bookkeeping, or nil twice if they are the same.
func (p *Plan) Versions(step *Step) (before, after map[string]any) {
	if fields.Equal(step.before, step.after) {
		return nil, nil
	}
	before, after = p.presentable(step.before), p.presentable(step.after)
	if !p.masks() {
		return before, after
	}
	paths := map[fields.Path]bool{lastApplied(): true}
	for _, content := range []map[string]any{before, after} {
		data, _ := content["data"].(map[string]any)
		for key := range data {
			paths[fields.At("data", key)] = true
		}
	}
	for path := range paths {
		maskPair(before, after, path)
	}
	return before, after
}

// maskPair hides a value in both versions, but not whether it changes.
func maskPair(before, after map[string]any, path fields.Path) {
	from, to := fields.Read(before, path, fields.Leaf, nil), fields.Read(after, path, fields.Leaf, nil)
	fromMask, toMask := object.Mask, object.Mask
	if from.Present && to.Present && !from.Equal(to) {
		fromMask, toMask = object.Mask+" (before)", object.Mask+" (after)"
	}
	if from.Present {
		fields.Put(before, path, fromMask)
	}
	if to.Present {
		fields.Put(after, path, toMask)
	}
}

func (p *Plan) presentable(content map[string]any) map[string]any {
	shown := unstructured.Unstructured{Object: runtime.DeepCopyJSON(content)}
	shown.SetGroupVersionKind(p.Live.GroupVersionKind())
	shown.SetNamespace(p.Ref.Namespace)
	shown.SetName(p.Ref.Name)
	if len(shown.GetAnnotations()) == 0 {
		shown.SetAnnotations(nil)
	}
	return shown.Object
}

// show spells a value for a message. A long one is left out whole, since half a secret would not be recognised and masked.
func show(cell fields.Cell) string {
	switch {
	case !cell.Present:
		return "unset"
	case fields.Equal(cell.Value, object.Mask):
		return object.Mask
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(cell.Value) != nil || text.Len() > shownValue {
		return fmt.Sprintf("a value of %d bytes (see kpatch diff)", text.Len())
	}
	return strings.TrimSpace(text.String())
}
