package planner

import (
	"maps"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/manifest"
)

// A one-shot field is one that a patch writes and then lets go of: it gets no owner and no place in a record, so nothing
// that later becomes of it is drift. It is checked and written like any other field, in the same request as the rest.
// The one-shot fields are the requests that kinds lists, and all those of a patch that says kpatch.io/once, or that removes
// a finalizer from an object which is being deleted.

// isOnce reports whether the patch says that all its fields are requests.
func (p *Patch) isOnce() bool { return p.Settings.Once != nil && *p.Settings.Once }

// removesFinalizers goes by the patch's text, so that it also knows the rerun which finds them gone.
func (p *Patch) removesFinalizers() bool {
	metadata, _ := p.Outline()["metadata"].(map[string]any)
	for key, v := range metadata {
		// A strategic merge patch may have a directive before the name, and kubectl's types replace a list with no directive.
		if strings.HasSuffix(key, "finalizers") && (p.Type != manifest.NativePatch || fields.HasDirective(v) || fields.IsEmpty(v)) {
			return true
		}
	}
	return false
}

func (s Snapshot) isDeleting() bool { return s.Live != nil && s.Live.GetDeletionTimestamp() != nil }

// isRequest reports whether a path leads into a field that a controller of the object's kind consumes.
func (s Snapshot) isRequest(path fields.Path) bool {
	return slices.ContainsFunc(kinds.Requests(s.Ref.GroupKind()), func(names []string) bool { return path.Within(fields.At(names...)) })
}

// isAllOneShot reports whether none of the patch's fields is recorded, whichever they are.
func (t *trial) isAllOneShot() bool {
	return t.patch.isOnce() || t.isDeleting() && t.patch.removesFinalizers()
}

// dropOneShots takes the one-shot fields out of the state that a trial leads to, but for their values.
// The trial's own record keeps them, so that they are checked.
func dropOneShots(t *trial) {
	isAll := t.isAllOneShot()
	isOneShot := func(f undo.Field) bool { return isAll || t.isRequest(f.Path) }
	if t.oneShots = where(t.record.Fields, isOneShot); len(t.oneShots) == 0 {
		return
	}
	kept := new(*t.record)
	kept.Fields = slices.DeleteFunc(slices.Clone(kept.Fields), isOneShot)
	// The rest being in place is no reason to skip the patch, since every run asks anew.
	kept.NeedsDryRun = true
	if !slices.ContainsFunc(kept.Fields, func(f undo.Field) bool { return f.Asked() }) {
		kept = nil
	}
	t.next = t.next.With(t.header.Manager, kept)
	t.next.Owners = maps.Clone(t.next.Owners)
	for _, f := range t.oneShots {
		t.next.Owners.Set(f.Path, t.next.Owners[f.Path].Without(t.header.Owner()))
	}
}

// noteOneShots gives a step the one-shot fields of its trial, and what the user should know of those that it changes.
func noteOneShots(step *Step, t *trial) {
	step.OneShots = where(t.oneShots, func(f undo.Field) bool { return f.Asked() && f.Changed() })
	switch {
	case len(step.OneShots) == 0 || t.patch.isOnce():
	case !t.isAllOneShot():
		paths := pathsWhere(step.OneShots, (*undo.Field).Asked)
		step.Notes = append(step.Notes, "asks once for "+listPaths(paths)+", which its controller takes away, so that has no undo")
	case removesFinalizerByIndex(t.patch) && len(finalizersIn(t.next.Content)) > 0:
		step.Warnings = append(step.Warnings, "is being deleted, so this change keeps no record, and a rerun would remove another finalizer; "+
			"begin the patch with a test of the one that is meant")
	default:
		step.Warnings = append(step.Warnings, "is being deleted, so this change has no undo")
	}
}

func removesFinalizerByIndex(patch *Patch) bool {
	for _, operation := range patch.Operations() {
		if strings.HasPrefix(operation.Path, "/metadata/finalizers/") {
			return operation.Op == "remove"
		}
	}
	return false
}

func finalizersIn(content map[string]any) []any {
	return fields.ValueAt(content, fields.At("metadata", "finalizers")).Entries()
}

// ServesDeletion reports whether the plan takes finalizers off an object that is being deleted, or finds them gone.
// That is done once it is written: there is no readiness to wait for, and no way back.
func (p Plan) ServesDeletion() bool {
	return p.isDeleting() && (len(finalizersIn(p.After.Content)) < len(finalizersIn(p.Before.Content)) ||
		slices.ContainsFunc(p.Steps, func(step *Step) bool {
			return step.patch != nil && !step.Reverts && step.Record == nil && step.patch.removesFinalizers()
		}))
}

// inspectOneShots is for a patch that has no record. One that has nothing but one-shot fields has nothing to be missing.
func (d *draft) inspectOneShots(step *Step) (isNeedless bool) {
	if step.patch.isOnce() || d.namesOnlyRequests(step.patch.Outline(), "") {
		step.Notes = append(step.Notes, "is a request that each apply makes anew, so there is nothing to find")
		return true
	}
	t, err := d.newTrial(step.patch)
	if err != nil || !t.isAllOneShot() {
		return false
	}
	today, err := expandAgain(*t)
	return err == nil && fields.Equal(today.sent, t.current.Content)
}

// namesOnlyRequests reports whether every field of a patch's outline, at or beneath a path, is a request.
func (s Snapshot) namesOnlyRequests(outline any, path fields.Path) bool {
	if s.isRequest(path) {
		return true
	}
	below, _ := outline.(map[string]any)
	for name, v := range below {
		if !s.namesOnlyRequests(v, path.Field(name)) {
			return false
		}
	}
	return len(below) > 0
}
