package planner

import (
	"cmp"
	"time"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/patch/expand"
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
	// Commit is called only for a patch that may need a write.
	Commit func() string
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
	next := undo.History{Commit: s.Commit(), Since: s.Began.UTC().Truncate(time.Millisecond)}
	next.TakesValues = p.TakesValues() || s.Restores != nil && s.Restores.TakesValues
	if p.NoUndo {
		return next
	}
	if next.Content = (undo.Content{Text: p.Kept()}).Holding(p.Credentials...); earlier == nil {
		return next
	}
	current := earlier.Version()
	switch isSame := expand.SamePatch(earlier.Digest, digest); {
	case isSame && earlier.History.Since.IsZero():
		// An older release has not noted whether this version is the first.
		next.Since, next.Previous = current.Since, &undo.Version{}
	case isSame:
		next.Since, next.Previous, next.Undone = current.Since, earlier.History.Previous, earlier.History.Undone
	case s.Restores != nil:
		next.Since = cmp.Or(s.Restores.Since, next.Since)
		next.Undone = &undo.Version{Digest: current.Digest, Commit: current.Commit, TakesValues: current.TakesValues, Since: current.Since}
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
