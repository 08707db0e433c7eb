package planner

import (
	"cmp"
	"slices"
	"time"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/object"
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
	// Provenance is called only for a patch that may need a write.
	Provenance func() Provenance
	// Restores is set when the patch is a version that a record has kept, and is that version.
	Restores *undo.Version
}

// Provenance says where a version of a patch comes from. Its hashes let revert --to-previous know several runs for one edit.
type Provenance struct {
	// Commit is empty outside git, and IsCommitted is set if that commit has the patch's file as it is.
	Commit      string
	IsCommitted bool
	// Input is a hash of all the run's patches, and Given one of the values that this patch takes from outside committed files.
	Input, Given string
	// IsSecret is set if no hash of the patch may stand on its object, where a reader could test guesses against it.
	IsSecret bool
}

// editKeys has one key for a rerun of the same command, and one for other runs from the same commit, such as one for each cluster.
// A new value from outside is part of the second, since it makes an edit of its own whatever the commit has changed.
func (p Provenance) editKeys(earlier undo.History) (keys []string) {
	if !p.IsSecret {
		keys = append(keys, p.Input)
	}
	switch {
	case !p.IsCommitted || p.Commit == earlier.Commit:
	case p.Given == earlier.Given:
		keys = append(keys, object.ShortHash(p.Commit))
	case !p.IsSecret:
		keys = append(keys, object.ShortHash(p.Commit+p.Given))
	}
	return keys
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
	from := s.Provenance()
	next := undo.History{Commit: from.Commit, Given: from.Given, Since: s.Began.UTC().Truncate(time.Millisecond)}
	next.EditKeys = from.editKeys(cmp.Or(earlier, &undo.Record{}).History)
	if p.NoUndo {
		return next
	}
	content := undo.Content{Text: p.Kept(), FromEnvironment: slices.Compact(slices.Sorted(slices.Values(p.FromEnvironment)))}
	if next.Content = content.Holding(p.Credentials...); earlier == nil {
		return next
	}
	current := earlier.Version()
	switch isSame := expand.SamePatch(earlier.Digest, digest); {
	case isSame && earlier.History.Since.IsZero():
		// An older release has not noted whether this version is the first.
		next.Since, next.Previous = current.Since, &undo.Version{}
	case isSame:
		next.Since, next.EditKeys, next.Previous, next.Undone = current.Since, current.EditKeys, earlier.History.Previous, earlier.History.Undone
	case s.Restores != nil:
		next.Since, next.EditKeys = cmp.Or(s.Restores.Since, next.Since), s.Restores.EditKeys
		next.Undone = &undo.Version{Digest: current.Digest, Commit: current.Commit, EditKeys: current.EditKeys, Since: current.Since}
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
	if previous := t.header.History.Previous; previous != nil && !expand.SamePatch(t.earlier.Digest, t.header.Digest) {
		// Those who had taken a field back have decided against that version, so going back to it has no force against them.
		for _, drift := range t.current.Drifted(t.earlier) {
			previous.TakenFrom = slices.DeleteFunc(previous.TakenFrom, func(manager string) bool { return slices.Contains(drift.Managers, manager) })
		}
	}
}
