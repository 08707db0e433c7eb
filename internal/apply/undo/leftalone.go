package undo

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"kpatch.io/kpatch/internal/kube/fields"
)

// An applier that stops sending a patched field may have dropped it, or may only be leaving it to the patch, as Flux does
// with a field that it is told to ignore. The object shows the same in both cases. Where taking it for a drop could do
// lasting harm, the field goes back to its earlier value and owner, and that owner's next apply decides.

// A DryRun returns the content that the server would store for the given one. A nil DryRun stands for a server that
// has no defaults and refuses nothing.
type DryRun func(content map[string]any) (map[string]any, error)

// fluxManagers are the field managers of the controllers that apply with Flux's engine.
var fluxManagers = []string{"kustomize-controller", "helm-controller", "flux-operator"}

// isFlux also knows Flux under another manager's name, by the label that it puts on all that it applies.
func (v *review) isFlux(owner fields.Owner) bool {
	return slices.Contains(fluxManagers, owner.Manager) || v.state.Owners[fields.At("metadata", "labels", "kustomize.toolkit.fluxcd.io/name")].Has(owner)
}

// isRemovalCopiedByFlux reports whether Flux applies the very absence or default that the patch has left. It does so with
// an ignored field that no other applier owns, and nobody owns a removal.
func (v *review) isRemovalCopiedByFlux(f *Field, seen observedField) bool {
	isOthers := func(owner fields.Owner) bool { return !owner.Applies() || !v.isFlux(owner) }
	return f.Intent == Remove && f.Form == fields.Leaf && f.Changed() && seen.value.Equal(f.After) &&
		len(seen.otherOwners) > 0 && !slices.ContainsFunc(seen.otherOwners, isOthers)
}

// mayBeLeftAlone reports whether a value is still the patch's, and its former appliers still apply the list entry around it.
func (v *review) mayBeLeftAlone(f *Field, seen observedField, formerAppliers fields.Group) bool {
	if !f.owned() || !f.IsValue() || f.Path.IsEntry() || f.Path.IsKey() || !f.Before.Present {
		return false
	}
	// A hand edit has taken the field from the patch, and from any later one that shared it.
	isWriters := v.editedByHand[f.Path] || slices.ContainsFunc(v.writers(f.Path), func(writer fields.Owner) bool { return v.claims(writer, f.Path) })
	hasLeftEntry := slices.ContainsFunc(formerAppliers, func(owner fields.Owner) bool { return v.hasLeftEntry(owner, f.Path.EnclosingEntry()) })
	return isWriters && !hasLeftEntry && (f.Intent == Merge || alike(seen.value, f.After)) && !v.isGoneSinceLaterPatches(f)
}

// isGoneSinceLaterPatches reports whether somebody has removed a value that the last patch to change it had left there.
func (v *review) isGoneSinceLaterPatches(f *Field) bool {
	last := v.later.lastAt(f.Path)
	return last != nil && !isVoid(last.After) && !f.FoundBy(v.content).Present
}

// findLeftAlone returns those of the fields that their appliers no longer send which are not to go: Flux's, and those
// for which the server would fill in a default, or without which it would refuse the object. It makes one dry run at most.
func (v *review) findLeftAlone(unsent fields.Owners) map[fields.Path]bool {
	leftAlone := map[fields.Path]bool{}
	var toTry []fields.Path
	for path, formerAppliers := range unsent {
		if slices.ContainsFunc(formerAppliers, v.isFlux) || v.editedByHand[path] {
			leftAlone[path] = true
		} else {
			toTry = append(toTry, path)
		}
	}
	if len(toTry) == 0 || v.DryRun == nil {
		return leftAlone
	}
	without, owned := runtime.DeepCopyJSON(v.state.Content), indexPaths(v.state.Owners, v.record)
	for _, path := range toTry {
		fields.Delete(without, v.prunedWith(path, owned))
	}
	// If the server cannot be asked, restoring is the answer that the owner can still correct.
	stored, err := v.DryRun(without)
	for _, path := range toTry {
		if fields.ValueAt(stored, path).Present || err != nil {
			leftAlone[path] = true
		}
	}
	return leftAlone
}

// prunedWith returns the outermost map that the server would remove together with a field, since only patches have fields in it.
func (v *review) prunedWith(path fields.Path, owned pathIndex) fields.Path {
	isOthers := func(beneath fields.Path) bool {
		return slices.ContainsFunc(v.state.Owners[beneath], func(owner fields.Owner) bool { return !v.state.isPatch(owner) && !v.writers(beneath).Has(owner) })
	}
	for isPrunable(path.Parent()) && !slices.ContainsFunc(owned.within(path.Parent()), isOthers) {
		path = path.Parent()
	}
	return path
}
