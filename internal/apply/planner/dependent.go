package planner

import (
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// This file is about patches that depend on the object. A record alone cannot show that one is in place, as it may come to other fields today.

// expandsAsRecorded expands a patch again, and reports whether its record already has all that it comes to.
func expandsAsRecorded(t *trial) (today *trial, same bool, err error) {
	today, err = expandAgain(*t)
	switch {
	case t.earlier.ValuesMissing:
		// The object cannot be had without the patch, so it is enough that the patch finds nothing more to do.
		return today, err == nil && fields.Equal(today.sent, t.current.Content), err
	case err == nil && today.header.Digest == t.earlier.Digest:
		return today, true, nil
	}
	if found, differs := beforeLaterPatches(*t); differs {
		if then, err := expandAgain(found); err == nil && then.header.Digest == t.earlier.Digest {
			return then, true, nil
		}
	}
	return today, false, err
}

// expandAgain expands a patch that is on the object already, in a copy of its trial, and leaves the outcome untried.
func expandAgain(t trial) (*trial, error) {
	schema, err := t.schema()
	if err != nil {
		return &t, err
	}
	t.rewind()
	return &t, t.expand(schema, nil)
}

// beforeLaterPatches takes off the patches that must not change what an earlier one means. Those are the rest of its run,
// or a rerun would not be unchanged. For a JSON patch they are all: an entry that one inserts would shift its indexes.
func beforeLaterPatches(t trial) (found trial, differs bool) {
	for _, later := range slices.Backward(slices.Clone(t.current.Records)) {
		if later.Sequence > t.earlier.Sequence && (t.run.Has(later.Manager) || t.patch.Type == manifest.JSONPatch) {
			t.current, differs = t.current.Revert(t.current.Record(later.Manager), undo.RevertOptions{}).State, true
		}
	}
	t.earlier = t.current.Recover(t.header.Manager, t.header.APIVersion)
	return t, differs
}

// expandsToPlainValues reports whether server-side apply makes the same of an expanded patch's fields, which saves the second write.
// A new list entry rules that out, since the server would choose its place.
func expandsToPlainValues(t *trial, schema fields.Schema) bool {
	addsEntry := func(path fields.Path) bool { return path.IsEntry() && !fields.ValueAt(t.current.Content, path).Present }
	isFirstWrite := t.earlier == nil && t.patch.Subresource == "" && !fields.Equal(t.sent, t.current.Content)
	onlySets := !fields.HasDirective(t.asked) && len(t.effect.Texts) == 0 && !slices.ContainsFunc(t.effect.Set, addsEntry)
	if !isFirstWrite || !onlySets || !expand.DependsOnObject(t.patch.Patch) {
		return false
	}
	merged, _, err := schema.Merge(t.asked, t.current.Content, t.current.Content, nil)
	return err == nil && fields.Equal(merged, t.sent)
}

// checkRepeatable refuses a patch that would act again on each run, because no record can tell what the object was without it.
func checkRepeatable(t *trial, in expand.Input) error {
	forgets := t.patch.NoUndo || t.earlier != nil && len(t.earlier.Irreversible()) > 0
	if !forgets || !expand.DependsOnObject(in.Patch) && !expand.EditsText(in.Patch) || expand.IsIdempotent(in, t.sent) {
		return nil
	}
	remedy := "revert it with --keep-values first, and then check that it is still needed"
	if t.patch.NoUndo {
		remedy = "leave --no-undo out, or give the values themselves"
	}
	return t.errorAt("", problem.Invalid, "without its earlier values, a rerun of this patch would act a second time or fail; %s", remedy)
}

// inspectDependent finds out what a step's patch would do today. With none in hand, it takes the record's copy.
// unreached lists the fields that the patch would reach today, and did not when it was applied.
// isNeedless is set when the patch has no record because it finds nothing to do.
func (d *draft) inspectDependent(step *Step) (unreached []fields.Path, isNeedless bool) {
	patch := &Patch{Identity: step.Identity}
	if step.hasText() {
		patch.Patch, patch.Selected = step.patch.Patch, step.patch.Selected
	} else if step.Record != nil {
		patch.Patch = manifest.Restore(step.Record.Patch)
	}
	recordsAllTexts := step.Record != nil && !step.Record.ValuesMissing && !step.Record.NeedsDryRun
	if patch.Patch == nil || !expand.DependsOnObject(patch.Patch) && (recordsAllTexts || !expand.EditsText(patch.Patch)) {
		return nil, false
	}
	t, err := d.newTrial(patch)
	if err != nil || t.earlier != nil && !t.earlier.ValuesMissing && !expand.SamePatch(t.earlier.Digest, t.header.Digest) {
		// The caller tells of a damaged record, and of another version of the patch.
		return nil, false
	}
	if t.earlier == nil {
		today, err := expandAgain(*t)
		if class := problem.ClassOf(err); class == problem.Cluster || class == problem.Invalid && patch.Type != manifest.JSONPatch {
			step.Err = err
		}
		return nil, err == nil && len(today.effect.Set) == 0 && fields.Equal(today.sent, t.current.Content)
	}
	switch today, same, err := expandsAsRecorded(t); {
	case same:
	case problem.ClassOf(err) == problem.Cluster:
		step.Err = err
	case err != nil:
		unreached = faultyPaths(t.earlier, err)
	default:
		unreached = unreachedPaths(today)
	}
	return unreached, false
}

// faultyPaths lists the fields of a record at which its patch can no longer be expanded. An error that names no field is about all.
func faultyPaths(record *undo.Record, err error) []fields.Path {
	var paths []fields.Path
	for _, one := range problem.Split(err) {
		fault, namesField := errors.AsType[*expand.Fault](one)
		if !namesField {
			return record.Goals()
		}
		paths = append(paths, where(record.Goals(), func(goal fields.Path) bool {
			return leadsTo(goal.String(), fault.Field) || leadsTo(fault.Field, goal.String())
		})...)
	}
	if len(paths) == 0 {
		return record.Goals()
	}
	return paths
}

// leadsTo reports whether one field, as messages spell it, is another or lies above it.
func leadsTo(above, field string) bool {
	rest, found := strings.CutPrefix(field, above)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// unreachedPaths lists where the patch comes to something that the object lacks, or that the record does not cover.
func unreachedPaths(today *trial) []fields.Path {
	paths := sets.KeySet(today.effect.Removed).Union(sets.KeySet(today.effect.Replaced)).Insert(today.effect.Set...)
	return slices.DeleteFunc(sets.List(paths), func(path fields.Path) bool {
		wanted, live := fields.ValueAt(today.sent, path), fields.ValueAt(today.current.Content, path)
		recorded := today.earlier.Field(path)
		switch {
		case path.IsKey() || path.IsEntry() && wanted.Present && live.Present:
			// A list entry and its key only lead to the fields that the patch is about.
			return true
		case !wanted.Present:
			return !live.Present
		}
		// Resembles takes no notice of entries that only the object has.
		return recorded != nil && recorded.Asked() && kinds.Resembles(wanted.Value, live.Value) && len(wanted.Entries()) == len(live.Entries())
	})
}

// meansTheSameOn returns the check of whether a patch that depends on the object comes to the same fields on other content.
func meansTheSameOn(in expand.Input, digest string) func(map[string]any) bool {
	if !expand.DependsOnObject(in.Patch) {
		return nil
	}
	return func(content map[string]any) bool {
		in.Base = content
		again, err := expand.Expand(in)
		return err == nil && again.Digest == digest
	}
}
