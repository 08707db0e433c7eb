package pin

import (
	"context"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/credential"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
)

// A pin keeps its history in its policy, which only an administrator may write. Anybody who can edit an object can forge
// its record, so nothing from there goes into that history.

// maxKeptText leaves room among a policy's annotations for two versions and the rest of its record.
const maxKeptText = 32 << 10

// RecordOn returns the versions of a patch that is pinned on an object, in the form of an undo record with no fields.
func (ps *Pins) RecordOn(live *unstructured.Unstructured, patch object.Identity) (*undo.Record, error) {
	if ps.loadErr != nil {
		return nil, ps.loadErr
	}
	p := ps.holding(live, patch)
	if p == nil {
		return nil, problem.New(problem.Failed, "no policy holds the pinned patch %s, and only that would know its previous version; apply that version from its file", patch.Name)
	}
	return p.withHistory(), nil
}

// Private returns the values that the loaded pins have taken from the environment, for masking.
func (ps *Pins) Private() (values []string) {
	for _, p := range ps.policies {
		values = append(values, p.Private()...)
	}
	return values
}

// holding returns the policy that pins a patch on an object, or nil.
func (ps *Pins) holding(live *unstructured.Unstructured, patch object.Identity) *Policy {
	mark, _ := MarkOf(live, patch)
	return ps.behind(mark, object.RefOf(live))
}

func (r Record) withHistory() *undo.Record {
	record := r.asUndoRecord()
	record.Reason, record.Time, record.History = r.Reason, r.Time, r.History
	return record
}

func goesBack(patch *planner.Patch) bool {
	return patch.Signature != nil && patch.Signature.Restores != nil
}

// scopeFor keeps a pin that goes back one version in the scope that it has, whichever way the command has found its objects.
func (ps *Pins) scopeFor(patch *planner.Patch, given Scope, live *unstructured.Unstructured) Scope {
	if was := ps.holding(live, patch.Identity); was != nil && goesBack(patch) {
		return was.Scope
	}
	return given
}

// checkAllGoBack refuses to take only some objects of a selector's pin back, since new objects can get only one of the two versions.
func (ps *Pins) checkAllGoBack(ctx context.Context, p *Policy) error {
	if !p.Scope.Lists || !p.Reach.Open || !slices.ContainsFunc(ps.policies, func(next *Policy) bool { return next != p && next.isReturnedTo && p.givesWayTo(next) }) {
		return nil
	}
	holders, err := ps.store.holders(ctx, p.Record)
	if staying := without(keysOf(holders), keysOf(p.moving)...); err == nil && len(staying) > 0 {
		return problem.New(problem.Invalid, "it also holds %s, and takes new objects, so it goes back only as a whole; "+
			"name no object, and pass -A if it spans namespaces", strings.TrimPrefix(staying[0], "/"))
	}
	return err
}

// follow gives a policy the history that comes of an object's moving to it. Of several earlier versions, the latest is the one to keep.
func (ps *Pins) follow(p *Policy, patch *planner.Patch, live *unstructured.Unstructured) {
	was := ps.holding(live, patch.Identity)
	var earlier *undo.Record
	switch {
	case was == p:
		return
	case was != nil:
		earlier = was.withHistory()
	case marks.Carries(live, p.Mark.Identity()):
		// The patch is there, but no policy vouches for its text.
		earlier = &undo.Record{}
	}
	next := readable(patch.NextHistory(earlier, p.Digest), credential.Moved(live.Object, patch.Body))
	if (p.exists || p.signature != nil) && (was == nil || was.Digest == p.Digest || !supersedes(next, p.History)) {
		return
	}
	p.History, p.signature, p.isEdited = next, patch.Signature, p.isEdited || p.exists
	if was != nil && goesBack(patch) && !p.exists {
		p.OwnSelectors, p.Source = was.OwnSelectors, was.Source
		if p.Scope.Lists {
			p.Reach.Except = slices.Clone(was.Reach.Except)
		}
	}
}

// supersedes reports whether one history has left a later version than another, or has left it in the other direction.
func supersedes(next, known undo.History) bool {
	if next.Undone != nil {
		return known.Undone == nil || next.Undone.Since.After(known.Undone.Since)
	}
	return next.Previous != nil && (known.Previous == nil || next.Previous.Since.After(known.Previous.Since))
}

// readable returns a history without the texts that a policy must not hold, or has no room for.
func readable(h undo.History, moved []string) undo.History {
	fits := func(c undo.Content) bool { return len(c.Text) <= maxKeptText && len(c.Credentials) == 0 }
	if !fits(h.Content) {
		h.Content = undo.Content{}
	}
	if h.Previous != nil && !fits(h.Previous.Holding(moved...)) {
		h = h.WithPrevious(undo.Content{})
	}
	return h
}

// historyNotes says what the run could not keep in a policy.
func (p *Policy) historyNotes() []string {
	if p.signature == nil || p.Text != nil {
		return nil
	}
	return []string{"its text is not kept, so revert --to-previous cannot return to it after an edit: it is too large for a policy, or holds a credential"}
}

// sign stores the history that the run has given a policy. It comes before any object moves, so that the rerun of a killed run finds it.
func (p *Policy) sign(r *Record) {
	if p.signature != nil {
		r.History, r.AppliedBy = p.History, p.signature.AppliedBy()
		if p.exists {
			r.Time = p.signature.Began.UTC().Truncate(time.Second)
		}
	}
}
