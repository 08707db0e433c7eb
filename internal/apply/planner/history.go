package planner

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/problem"
)

// An Author finds out who the server takes the run's user to be.
type Author interface {
	// Ask sends the question, unless it has been sent, and does not wait for the answer.
	Ask()
	// Name waits briefly for the answer. It is empty if there is none.
	Name() string
}

// Signature is what a run adds to the history of a patch that it writes.
type Signature struct {
	// Author is nil in a run that writes nothing.
	Author Author
	Began  time.Time
	// Commit and Input are called only for a patch that may need a write.
	Commit, Input func() string
	// Restores is set when the patch is a version that a record has kept, and is that version.
	Restores *undo.Version
}

// AppliedBy waits briefly for the name of the run's user. It is empty if that is not known.
func (s *Signature) AppliedBy() string {
	if s == nil || s.Author == nil {
		return ""
	}
	return s.Author.Name()
}

// NextHistory returns the history that a write of the patch leaves, but for its author. earlier is the record that it continues, or nil.
func (p *Patch) NextHistory(earlier *undo.Record, digest string) undo.History {
	s := p.Signature
	if s == nil {
		return undo.History{}
	}
	next := undo.History{Commit: s.Commit(), Input: s.Input(), Since: s.Began.UTC().Truncate(time.Millisecond)}
	if p.NoUndo {
		return next
	}
	if next.Content = (undo.Content{Text: p.Kept(), FromEnvironment: slices.Compact(slices.Sorted(slices.Values(p.FromEnvironment)))}).Holding(p.Credentials...); earlier == nil {
		return next
	}
	current := earlier.Version()
	switch isSame := expand.SamePatch(earlier.Digest, digest); {
	case isSame && earlier.History.Since.IsZero():
		// An older release has not noted whether this version is the first.
		next.Since, next.Previous = current.Since, &undo.Version{}
	case isSame:
		next.Since, next.Input, next.Previous, next.Undone = current.Since, current.Input, earlier.History.Previous, earlier.History.Undone
	case s.Restores != nil:
		next.Since = cmp.Or(s.Restores.Since, next.Since)
		next.Undone = &undo.Version{Digest: current.Digest, Commit: current.Commit, Input: current.Input, Since: current.Since}
	default:
		next.Previous = &current
	}
	return next
}

// beginHistory comes before the patch's dry run, so that the server answers that and the question of the author side by side.
func (t *trial) beginHistory() {
	if s := t.patch.Signature; s != nil && s.Author != nil {
		s.Author.Ask()
	}
	t.header.History = t.patch.NextHistory(t.earlier, t.header.Digest)
}

// checkGoingBack refuses an earlier version that would undo what somebody has decided since the present one was applied.
// The force that the earlier version had was no consent to that.
func checkGoingBack(t *trial, conflicts []Conflict) error {
	if !t.patch.SparesLaterChanges || t.earlier == nil {
		return nil
	}
	var errs []error
	decided := t.current.Drifted(t.earlier)
	for _, c := range conflicts {
		f := t.earlier.Field(c.field)
		isKnown := slices.ContainsFunc(decided, func(drift undo.Drift) bool { return c.field.Within(drift.Path) })
		if !isKnown && f != nil && f.Intent == undo.Set && !slices.Contains(f.Shared.Managers(), c.Manager) && t.current.Owners[c.field].Has(fields.Applier(c.Manager, t.Ref.APIVersion)) {
			decided = append(decided, undo.Drift{Path: c.field, Managers: []string{c.Manager}})
		}
	}
	for _, drift := range decided {
		if !fields.ValueAt(t.current.Content, drift.Path).Equal(fields.ValueAt(t.next.Content, drift.Path)) {
			errs = append(errs, problem.New(problem.Conflict, "conflict: %s has been set by %s since the patch was applied, and going back would undo that; "+
				"pass --force-conflicts if that is meant, or apply a patch that leaves the field out", drift.Path, cmp.Or(strings.Join(drift.Managers, " and "), "somebody")))
		}
	}
	return errors.Join(errs...)
}
