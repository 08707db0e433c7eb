package planner

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"kpatch.io/kpatch/internal/apply/capture"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
)

// adoptRemovals is for a patch that removes what a hand edit has removed already. Such a removal finds nothing to do, so package undo
// never sees it. The fields are put back into the unpatched object as last-applied has them, and the patch is expanded again.
// Its record then has them, and a revert restores them. Whatever fails on the way leaves the trial as it was.
func (t *trial) adoptRemovals(schema fields.Schema) {
	// A removal that finds nothing makes the patch open or, beside other changes to the same list or string, gets a warning.
	mayBeIdle := t.effect.Open || len(t.warnings) > 0
	if !mayBeIdle || t.patch.NoUndo || t.patch.isOnce() || t.earlier != nil && hasSameText(t.patch, t.earlier) {
		return
	}
	_, client := t.unpatched.LastApplied(t.Ref.APIVersion)
	if client == nil {
		return
	}
	edits := capture.ByHand(capture.Live{Ref: t.Ref, Schema: schema, State: t.unpatched.State})
	paths := where(slices.Concat(edits.Removed, edits.Changed), func(path fields.Path) bool {
		_, isMerged := t.effect.Edits[path]
		return isMerged || t.effect.Texts[path] != nil || !slices.Contains(t.effect.Set, path)
	})
	if _, paths = t.expandedWith(schema, edits, edits.Before, paths); len(paths) == 0 {
		return
	}
	// A revert checks that the values which it restores are stored, so they must be spelt as the server spells them.
	stored, err := contentDryRun(t.server)(edits.Before)
	if err != nil {
		return
	}
	adopted, repeated := t.expandedWith(schema, edits, stored, paths)
	restored, err := schema.Paths(adopted.unpatched.Content)
	if err != nil || len(repeated) < len(paths) || !fields.Equal(without(adopted.sent, paths), without(t.sent, paths)) {
		return
	}
	adopted.unpatched.Owners = maps.Clone(t.unpatched.Owners)
	for _, path := range restored {
		if slices.ContainsFunc(paths, path.Within) {
			adopted.unpatched.Owners[path] = client
		}
	}
	*t = adopted
}

func without(content map[string]any, paths []fields.Path) map[string]any {
	content = runtime.DeepCopyJSON(content)
	for _, path := range paths {
		fields.Delete(content, path)
	}
	return content
}

// expandedWith returns a copy of the trial in which some fields had their earlier values before the patch,
// and those of the fields that the patch then leaves as they are now.
func (t *trial) expandedWith(schema fields.Schema, edits capture.Edits, earlier map[string]any, paths []fields.Path) (trial, []fields.Path) {
	tried := *t
	tried.unpatched.Content = runtime.DeepCopyJSON(t.unpatched.Content)
	paths = where(paths, func(path fields.Path) bool { return edits.Restore(tried.unpatched.Content, earlier, path) })
	if len(paths) == 0 || tried.expand(schema, nil) != nil {
		return tried, nil
	}
	return tried, where(paths, func(path fields.Path) bool {
		now, next := fields.ValueAt(t.unpatched.Content, path), fields.ValueAt(tried.sent, path)
		// The server stores no empty list or map of a built-in kind, or in any metadata.
		dropsEmpty := kinds.IsBuiltin(t.Ref.GroupKind()) || path.Within(fields.At("metadata"))
		return next.Equal(now) || !now.Present && fields.IsEmpty(next.Value) && dropsEmpty
	})
}
