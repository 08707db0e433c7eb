package undo

import (
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/textedit"
)

// RevertOptions change what a revert does. The zero value restores all that nobody has decided otherwise since the patch.
type RevertOptions struct {
	// KeepValues leaves every value as it is, so that only ownership goes back.
	KeepValues bool
	// KeepWhole does the same for the fields inside these maps, which come from HalfUndoneMap.
	KeepWhole []fields.Path
	// Overwrite also restores the fields that would be kept, whoever has them now.
	Overwrite bool
	// DryRun tells which fields the server would not leave absent. It is called only if an owner has stopped sending a patched value.
	DryRun DryRun

	// editedByHand holds the fields in which a hand edit has wiped out the trace of what their owners did since the patch.
	editedByHand map[fields.Path]bool
}

// KeptField is a field that does not get back the value that it had before the patch.
type KeptField struct {
	Path fields.Path
	Why  KeptReason
	// Managers are those whose decision it is. It is empty if nobody can be named.
	Managers []string
	// Before is the whole value that the field had before the patch. Of a list entry that was only shared, it is not known.
	Before fields.Cell
	// Parts takes the place of Before for a string that the patch edited.
	Parts []textedit.Part
}

// KeptReason says why a field is not restored.
type KeptReason int

// The reasons.
const (
	// SetByOthers is a field that somebody has changed since the patch, or sets too. It stays as it is.
	SetByOthers KeptReason = iota
	// PartlyEdited is a list or map in which somebody has edited what the patch merged. That part stays.
	PartlyEdited
	// GivenUp is a field that its owner has dropped since the patch. It goes with the patch.
	GivenUp
	// NeededByPatch is a string of which some of the edit stays, because a later patch asks for that too, or builds on it.
	NeededByPatch
)

// Reverted is the outcome of taking a patch off an object.
type Reverted struct {
	State
	// Kept is sorted by path, and has no field that lies beneath another.
	Kept []KeptField

	// found is the content before the revert.
	found map[string]any
}

// Revert takes a patch off the object. record comes from Recover. A field whose earlier value is unknown keeps the one it has.
func (s State) Revert(record *Record, options RevertOptions) Reverted {
	return s.With(record.Manager, nil).reverse(write{
		record: record, time: s.writes.timeOf(record),
		writers: s.withEchoes(record),
	}, options)
}

// RevertKnown takes back the fields of a patch whose earlier values are known. The others stay in its record.
func (s State) RevertKnown(record *Record, options RevertOptions) Reverted {
	known, unknown := record.clone(), record.clone()
	known.Fields = slices.DeleteFunc(known.Fields, func(f Field) bool { return f.Unknown })
	unknown.Fields = slices.DeleteFunc(unknown.Fields, func(f Field) bool { return !f.Unknown })
	if len(known.Fields) == 0 {
		return Reverted{State: s}
	}
	known.Parents, unknown.Digest = nil, ""
	reverted := s.Revert(known, options)
	reverted.State = reverted.With(record.Manager, unknown)
	return reverted
}

// Rewind returns the object as it would be without any version of a patch, which is what its next version is applied to.
func (s State) Rewind(manager, apiVersion string) Reverted {
	return s.RewindWith(manager, apiVersion, RevertOptions{})
}

// RewoundFrom returns an object without these patches, of which the last comes off first.
func (all Records) RewoundFrom(s State) State {
	for _, record := range slices.Backward(all) {
		s = s.Rewind(record.Manager, record.APIVersion).State
	}
	return s
}

// RewindWith is Rewind for a caller that can give a DryRun, as one must that records the outcome.
func (s State) RewindWith(manager, apiVersion string, options RevertOptions) Reverted {
	rewound := Reverted{State: s}
	if earlier := s.Recover(manager, apiVersion); earlier != nil {
		rewound = s.Revert(earlier, options)
	}
	rewound.State = rewound.RevertCopy(manager, apiVersion).Forget(manager)
	return rewound
}

// HalfUndoneMap returns the map, at or just above a field that the server refuses, of which the revert has restored only a part.
func (r Reverted) HalfUndoneMap(record *Record, refused fields.Path) (fields.Path, bool) {
	for _, path := range []fields.Path{refused, refused.Parent()} {
		f := record.Field(path)
		outlivesPatch := f != nil && !f.Before.Present && f.In(r.Content).Present
		// Somebody has removed the whole map, and the revert makes it anew for the few fields that it restores.
		wasThere := fields.ValueAt(r.found, path).Present
		isRemade := f == nil && !wasThere && len(record.beneath(path)) > 0
		if path != "" && (outlivesPatch || isRemade || slices.ContainsFunc(r.Kept, func(kept KeptField) bool { return kept.Path.Within(path) })) {
			return path, true
		}
	}
	return "", false
}
