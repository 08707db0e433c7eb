package undo

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
)

// An adoption finds what the fields that a patch takes over from a hand edit were before that edit.
type adoption struct {
	*handEditRemoval
	// inBase indexes the owners of base.
	inBase pathIndex
	// named holds the fields that the patch sets, and those that lead to them.
	named fields.Shape
	// partly holds the maps and list entries that were added by hand, and of which the patch adopts only a part.
	partly map[fields.Path]bool
}

// An earlierValue is what a field was before a hand edit.
type earlierValue struct {
	path   fields.Path
	value  fields.Cell
	owners fields.Group
}

// adoptAll changes the base wherever a hand edit has given the object what the patch asks for.
func (h *handEditRemoval) adoptAll() {
	if !slices.ContainsFunc(h.base.Owners.Within(""), IsHandEditor) {
		return
	}
	a := adoption{handEditRemoval: h, inBase: indexPaths(h.base.Owners, h.earlier), named: fields.Shape{}.Learn(h.effect.Set...), partly: map[fields.Path]bool{}}
	for _, f := range h.asked() {
		if !f.owned() || !isByHand(a.inBase.ownersWithin(h.base.Owners, f.Path)) {
			continue
		}
		if earlier, found := a.beforeHandEdit(&f); found {
			a.put(earlier)
		}
	}
}

func (a adoption) beforeHandEdit(f *Field) (earlierValue, bool) {
	if old := a.earlier.Field(f.Path); f.Intent == Merge && old != nil && !old.Unknown && a.isEditedByHand(f.Path) {
		if before, known := a.valueBefore(f, old); known {
			return a.inMergedValue(f, f.After, earlierValue{f.Path, before, old.Owners.With(old.Shared...)})
		}
	}
	if a.client.digest == "" || f.Intent == Set && f.Changed() {
		return earlierValue{}, false
	}
	for _, node := range slices.Backward(slices.Insert(slices.Collect(f.Path.Ancestors()), 0, f.Path)) {
		applied, found := a.client.value(node), fields.ValueAt(a.base.Content, node)
		hasBecomeMap := applied.Value != nil && fields.AllAre[map[string]any](found) && !fields.AllAre[map[string]any](applied)
		switch {
		case isContent(node) && hasBecomeMap && node != f.Path:
			return earlierValue{node, applied, a.client.owners}, a.adoptsAllOf(node)
		case !isContent(node) || applied.Present:
		case a.adoptsAllOf(node):
			return earlierValue{path: node}, true
		case node.IsEntry():
			// An entry that stays must stay whole.
			return earlierValue{}, false
		}
	}
	applied := earlierValue{f.Path, a.client.value(f.Path), a.client.owners}
	if f.Intent == Merge {
		return a.inMergedValue(f, f.Before, applied)
	}
	isAsApplied := kinds.Resembles(applied.value.Value, f.After.Value) && kinds.Resembles(f.After.Value, applied.value.Value)
	return applied, f.Form == fields.Leaf && !f.Path.IsKey() && applied.value.Present && !isAsApplied
}

// inMergedValue takes only the patch's own entries from an earlier value. The rest of the hand edit stays, and the value then stays its editor's.
func (a adoption) inMergedValue(f *Field, found fields.Cell, earlier earlierValue) (earlierValue, bool) {
	value := withPatchedPartsOf(earlier.value, f, found)
	if !value.Equal(earlier.value) || f.Text != nil && a.earlier.Field(f.Path) != nil {
		earlier.value, earlier.owners = value, a.base.Owners[f.Path]
	}
	return earlier, !value.Equal(f.Before)
}

// adoptsAllOf reports whether a field was added by hand, and has nothing in it but the patch's values and the server's defaults.
func (a adoption) adoptsAllOf(node fields.Path) bool {
	isMerged := func(path fields.Path) bool {
		_, isEdited := a.effect.Edits[path]
		return isEdited || a.effect.Texts[path] != nil
	}
	patched, inside := fields.ValueAt(a.effect.Content, node), a.inBase.within(node)
	if a.partly[node] || !isByHand(a.inBase.ownersWithin(a.base.Owners, node)) || slices.ContainsFunc(inside, isMerged) ||
		!patched.Equal(fields.ValueAt(a.base.Content, node)) {
		return false
	}
	unnamed := slices.DeleteFunc(slices.Clone(inside), func(path fields.Path) bool {
		_, isNamed := a.named[path]
		return isNamed || path.IsKey()
	})
	if len(unnamed) == 0 {
		return true
	}
	a.partly[node] = true
	if a.DryRun == nil {
		return false
	}
	bare := runtime.DeepCopyJSON(a.effect.Content)
	for _, path := range unnamed {
		fields.Delete(bare, path)
	}
	stored, err := a.DryRun(bare)
	return err == nil && patched.Equal(fields.ValueAt(stored, node))
}

// put gives a field of the base its earlier value and owners.
func (a adoption) put(earlier earlierValue) {
	next := a.base.clone()
	for _, path := range a.inBase.within(earlier.path) {
		delete(next.Owners, path)
	}
	if earlier.value.Present {
		fields.Put(next.Content, earlier.path, earlier.value.Value)
		next.Owners.Set(earlier.path, earlier.owners)
	} else {
		a.removeWithEmptyParents(next, earlier.path)
	}
	if a.MeansTheSameOn == nil || a.MeansTheSameOn(next.Content) {
		a.base = next
		a.retellText(earlier.path)
	}
}

// removeWithEmptyParents also removes the maps and lists that a hand edit made in order to hold a field.
func (a adoption) removeWithEmptyParents(s State, path fields.Path) {
	fields.Delete(s.Content, path)
	for parent := range path.Ancestors() {
		if v := fields.ValueAt(s.Content, parent).Value; !fields.IsEmpty(v) || !isContent(parent) || !isByHand(s.Owners[parent]) || a.client.declared(parent).Present {
			return
		}
		fields.Delete(s.Content, parent)
		delete(s.Owners, parent)
	}
}
