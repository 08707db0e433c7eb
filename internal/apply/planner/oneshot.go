package planner

import (
	"cmp"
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
func (p *Patch) isOnce() bool { return p != nil && p.Settings.Once != nil && *p.Settings.Once }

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
func (t task) isAllOneShot() bool {
	return t.patch.isOnce() || t.isDeleting() && t.patch.removesFinalizers()
}

// withoutOneShots takes the one-shot fields out of the state that a proposal leads to, but for their values.
// The proposal's own record keeps them, so that they are checked.
func withoutOneShots(p proposal) proposal {
	isAll := p.isAllOneShot()
	isOneShot := func(f undo.Field) bool { return isAll || p.isRequest(f.Path) }
	if p.oneShots = where(p.record.Fields, isOneShot); len(p.oneShots) == 0 {
		return p
	}
	kept := new(*p.record)
	kept.Fields = slices.DeleteFunc(slices.Clone(kept.Fields), isOneShot)
	// The rest being in place is no reason to skip the patch, since every run asks anew.
	kept.NeedsDryRun = true
	if !slices.ContainsFunc(kept.Fields, func(f undo.Field) bool { return f.Asked() }) {
		kept = nil
	}
	p.next = p.next.With(p.header.Manager, kept)
	p.next.Owners = maps.Clone(p.next.Owners)
	for _, f := range p.oneShots {
		p.next.Owners.Set(f.Path, p.next.Owners[f.Path].Without(p.header.Owner()))
	}
	return p
}

// asksNothingNew is changesNothing for a proposal with one-shot fields.
func (p proposal) asksNothingNew() bool {
	p.oneShots, p.record = nil, cmp.Or(p.next.Record(p.header.Manager), &p.header)
	return fields.Equal(p.current.Content, p.next.Content) && p.changesNothing()
}

// withOneShots returns the step with a proposal's one-shot fields, and with what the user should know of those that it changes.
func withOneShots(step Step, p proposal) Step {
	step.oneShots = where(p.oneShots, func(f undo.Field) bool { return f.Asked() && f.Changed() })
	switch {
	case len(step.oneShots) == 0 || p.patch.isOnce():
	case !p.isAllOneShot():
		var paths []fields.Path
		for _, f := range step.oneShots {
			paths = append(paths, f.Path)
		}
		step.Notes = append(step.Notes, "asks once for "+listPaths(paths)+", which its controller takes away, so that has no undo")
	case removesFinalizerByIndex(p.patch) && len(finalizersIn(p.next.Content)) > 0:
		step.Warnings = append(step.Warnings, "is being deleted, so this change keeps no record, and a rerun would remove another finalizer; "+
			"begin the patch with a test of the one that is meant")
	default:
		step.Warnings = append(step.Warnings, "is being deleted, so this change has no undo")
	}
	return step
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
	return valueAt(content, fields.At("metadata", "finalizers")).Entries()
}

// ServesDeletion reports whether the plan takes finalizers off an object that is being deleted, or finds them gone.
// That is done once it is written: there is no readiness to wait for, and no way back.
func (p Plan) ServesDeletion() bool {
	return p.isDeleting() && (len(finalizersIn(p.After.Content)) < len(finalizersIn(p.Before.Content)) ||
		slices.ContainsFunc(p.Steps, func(step *Step) bool {
			return step.patch != nil && !step.Reverts && step.Record == nil && step.patch.removesFinalizers()
		}))
}

// ShowsOneShots reports whether a later read shows the write of a plan that changes no record, and so has no other trace.
func (p Plan) ShowsOneShots(latest undo.State) bool {
	shows := false
	for _, step := range p.Steps {
		if step.Changed && !p.After.HasSameRecord(p.Before, step.Identity.Manager) {
			return false
		}
		for _, f := range step.oneShots {
			if shows = f.HoldsIn(latest.Content); !shows {
				return false
			}
		}
	}
	return shows
}

// inspectOneShots completes a step of Inspect. A request cannot drift, and a patch of nothing else has nothing to be missing.
func inspectOneShots(server Server, plan Plan, step Step) Step {
	step.unreached = slices.DeleteFunc(step.unreached, func(drift undo.Drift) bool { return plan.isRequest(drift.Path) })
	if step.Record != nil || step.Err != nil || step.patch == nil || step.patch.isEmpty() {
		return step
	}
	if step.patch.isOnce() || plan.namesOnlyRequests(step.patch.Outline(), "") {
		step.needless, step.Notes = true, append(step.Notes, "is a request that each apply makes anew, so there is nothing to find")
	} else if t, err := newTask(plan, step.patch); err == nil && t.isAllOneShot() {
		today, err := expandAgain(server, t)
		step.needless = err == nil && fields.Equal(today.sent, t.current.Content)
	}
	return step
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
