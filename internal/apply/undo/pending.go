package undo

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

// The server gives every value that a JSON patch changes to the writer. So such a change takes two writes:
// the first stores the intended owners in an annotation, and the second hands them out and deletes it.
const (
	// noteFormat is the version of the note. It is kept apart from the records, because changing one in the second write would disown it.
	noteFormat = 1
	// EmptyNote asks for nothing. A dry run carries it, to show whether a real note or record would be kept.
	EmptyNote = `{"version":1}`
	// PendingManager holds the changed fields between the two writes.
	PendingManager = object.PendingManager
)

type storedPending struct {
	Version int `json:"version"`
	// Follows is the object's version before the write. It makes the note differ from any copy of an earlier one that
	// kubectl rollout undo has brought back: the server gives a field to its writer only if the value changes.
	Follows string                      `json:"follows,omitempty"`
	Give    []metav1.ManagedFieldsEntry `json:"give,omitempty"`
	Take    []metav1.ManagedFieldsEntry `json:"take,omitempty"`
	Resize  *Resize                     `json:"resize,omitempty"`
	// Removes has the name of each patch that the write takes off, by its manager. Their records go with the first write,
	// so nothing else says whose write this is. The first release leaves the key out.
	Removes map[string]string `json:"removes,omitzero"`
}

func (s *storedPending) version() int { return s.Version }

// A PendingWrite is one that has changed the values, and has yet to hand out their owners.
type PendingWrite struct {
	// Removes lists the patches that the write takes off the object.
	Removes []object.Identity
	// IsAnonymous is set when the note does not list them, so that the write may be the revert of any patch.
	IsAnonymous bool

	note annotation
	// recorders are the patches whose records the write has changed.
	recorders  fields.Group
	give, take fields.Owners
}

// RemovedBetween returns the patches that one state has and a later one lacks.
func RemovedBetween(before, after State) []object.Identity {
	staying := after.Patches()
	return slices.DeleteFunc(before.Patches(), func(patch object.Identity) bool {
		return slices.ContainsFunc(staying, func(other object.Identity) bool { return other.Manager == patch.Manager })
	})
}

// PendingNote returns the annotation that leads from the owners of live to the wanted ones, once content is written.
// dryRunResult is what a dry run made of content, in which the server may have changed more.
func PendingNote(live *unstructured.Unstructured, content, dryRunResult map[string]any, wanted fields.Owners, removed []object.Identity) (string, error) {
	current, _, err := finalOwners(live)
	if err != nil {
		return "", err
	}
	change := firstWrite{before: fields.NewFinder(live.Object), sent: fields.NewFinder(content), stored: fields.NewFinder(dryRunResult)}
	give, take := fields.Owners{}, change.leftToTake(current, wanted)
	for path, group := range wanted {
		// Those who stay when another owner goes are noted too. If they drop the field in between, nobody would be left to prune it.
		if len(group.Without(current[path]...)) > 0 || len(take[path]) > 0 || !path.Within(fields.At("status")) && change.mayChange(path) {
			give[path] = group
		}
	}
	keepUpdatersApart(fields.Writers(live), wanted, give, take)
	stored := storedPending{Version: noteFormat, Follows: live.GetResourceVersion(), Removes: map[string]string{}}
	for _, patch := range removed {
		stored.Removes[patch.Manager] = patch.Name
	}
	if stored.Give, err = give.Entries(nil, nil); err != nil {
		return "", err
	}
	if stored.Take, err = take.Entries(nil, nil); err != nil {
		return "", err
	}
	return encode(stored), nil
}

// firstWrite is an object before the first of two writes, as that write sends it, and as a dry run stored it.
type firstWrite struct{ before, sent, stored *fields.Finder }

func (w firstWrite) mayChange(path fields.Path) bool {
	before := w.before.Find(path)
	return !before.Equal(w.sent.Find(path)) || !before.Equal(w.stored.Find(path))
}

// leftToTake leaves out what the first write takes by itself, so that an owner who sets it again between the two keeps it.
func (w firstWrite) leftToTake(current, wanted fields.Owners) fields.Owners {
	take, shape := current.Minus(wanted), fields.Shape{}.Learn(current.Paths()...).Learn(wanted.Paths()...)
	maps.DeleteFunc(take, func(path fields.Path, _ fields.Group) bool {
		before, sent, stored := w.before.Find(path), w.sent.Find(path), w.stored.Find(path)
		_, isMap := before.Value.(map[string]any)
		isRemoved := !sent.Present && !stored.Present
		return (isRemoved || !isMap && shape.IsLeaf(path)) && !before.Equal(sent) && !before.Equal(stored)
	})
	return take
}

// Note adds a pending note to the content of a first write. It returns the managedFields that the write has to carry, if any:
// they hold a note that is beside the object, make the server track an object that has no owners yet, leave out versions that are gone,
// and keep the note's writer from being merged with others.
func (h Home) Note(live *unstructured.Unstructured, content map[string]any, text string) ([]metav1.ManagedFieldsEntry, error) {
	note, crowded := h.named(noteName, text), isCrowded(fields.Writers(live))
	if !h.Beside {
		err := unstructured.SetNestedField(content, text, "metadata", "annotations", note.key)
		if err != nil || fields.TracksOwners(live) && !h.SendsManagedFields() && !crowded {
			return nil, err
		}
	}
	owners, err := fields.OwnersIn(live)
	if err != nil {
		return nil, err
	}
	owners[annotationPath(note.key)] = fields.Group{{Manager: PendingManager, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: live.GetAPIVersion()}}
	entries, err := h.entries(live, owners, nil)
	if crowded {
		backdateOldest(entries)
	}
	return entries, err
}

// Keeps reports whether the answer to a write that had the EmptyNote still has its text, and an owner for it.
func (h Home) Keeps(answer *unstructured.Unstructured) (text, owner bool) {
	note := h.named(noteName, EmptyNote)
	return h.Beside || answer.GetAnnotations()[note.key] == EmptyNote, fields.OwnsAnnotation(answer, note.key)
}

func (h Home) entries(live *unstructured.Unstructured, owners fields.Owners, timeOfNew *metav1.Time) ([]metav1.ManagedFieldsEntry, error) {
	move, previous := h.mover(live.GetAPIVersion()), fields.Writers(live)
	for i, entry := range previous {
		previous[i].APIVersion = move(fields.OwnerOf(entry)).APIVersion
	}
	if len(h.goneVersions) > 0 {
		owners = owners.Map(move)
	}
	return owners.Entries(previous, timeOfNew)
}

// Finish returns the managedFields that finish a pending write, and the annotation to remove with them, if there is one.
func (h Home) Finish(live *unstructured.Unstructured, now metav1.Time) (entries []metav1.ManagedFieldsEntry, noteKey string, err error) {
	owners, pending, err := finalOwners(live)
	if err != nil {
		return nil, "", err
	}
	entries, err = h.entries(live, owners, earliestTime(live))
	if pending != nil {
		pending.stampPatches(entries, live, now)
		if _, isThere := live.GetAnnotations()[pending.note.key]; isThere {
			noteKey = pending.note.key
		}
	}
	if !slices.ContainsFunc(entries, func(e metav1.ManagedFieldsEntry) bool { return e.Manager != object.UntrackedManager }) {
		// One empty entry is how the server is told to stop tracking.
		entries = []metav1.ManagedFieldsEntry{{}}
	}
	return entries, noteKey, err
}

// stampPatches gives each patch whose record the first write changed the server's time of that write. A revert compares it
// with the other owners' times to tell who has applied since. For the same reason, an owner whose entry kpatch makes
// anew gets the earliest time that the object has.
func (p *PendingWrite) stampPatches(entries []metav1.ManagedFieldsEntry, live *unstructured.Unstructured, now metav1.Time) {
	written := &now
	for _, first := range fields.Writers(live) {
		if first.Manager == PendingManager {
			written = cmp.Or(first.Time, &now)
		}
	}
	for i, entry := range entries {
		if p.recorders.Has(fields.OwnerOf(entry)) {
			entries[i].Time = written
		}
	}
}

func earliestTime(live *unstructured.Unstructured) *metav1.Time {
	earliest := new(live.GetCreationTimestamp())
	// An object that was restored with its managedFields is younger than they are.
	for _, entry := range live.GetManagedFields() {
		if entry.Time.Before(earliest) {
			earliest = entry.Time
		}
	}
	return earliest
}

// HasOwners reports whether the server is to keep managedFields for an object in this state.
func (s State) HasOwners() bool {
	for _, group := range s.Owners {
		if slices.ContainsFunc(group, func(owner fields.Owner) bool { return owner.Manager != object.UntrackedManager }) {
			return true
		}
	}
	return len(s.Records) > 0
}

// WithFirstOwner gives the fields of an object with no owners to the manager that server-side apply would invent for them.
func (s State) WithFirstOwner(paths []fields.Path, apiVersion string) State {
	s.Owners = maps.Clone(s.Owners)
	for _, path := range paths {
		s.Owners[path] = fields.Group{{Manager: object.UntrackedManager, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: apiVersion}}
	}
	return s
}

// NoteOn returns the text of an object's pending note, and whether a write is pending. It is so even if the note is damaged, or gone.
func NoteOn(live *unstructured.Unstructured) (text string, isPending bool) {
	if !hasPendingWriter(live) {
		return "", false
	}
	owners, _ := fields.OwnersIn(live)
	note, isPending := pendingNote(live, owners)
	return note.text, isPending
}

func hasPendingWriter(live *unstructured.Unstructured) bool {
	return slices.ContainsFunc(fields.Writers(live), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == PendingManager })
}

// pendingNote finds the note that its writer still owns. One that admission has dropped counts as empty, so that the write can end.
func pendingNote(live *unstructured.Unstructured, owners fields.Owners) (note annotation, found bool) {
	for path, group := range owners {
		if key, _ := keyAt(path); isNoteKey(key) && slices.ContainsFunc(group, isPendingWriter) {
			note, found = annotation{key, EmptyNote}, true
			for _, stored := range storedOn(live, owners) {
				if stored.key == key {
					return stored, true
				}
			}
		}
	}
	return note, found
}

// finalOwners returns the owners of an object as they will be when its pending write, if it has one, is finished.
func finalOwners(live *unstructured.Unstructured) (owners fields.Owners, pending *PendingWrite, err error) {
	if owners, err = fields.OwnersIn(live); err != nil || !hasPendingWriter(live) {
		return owners, nil, err
	}
	note, found := pendingNote(live, owners)
	if !found {
		return owners, nil, nil
	}
	if pending, err = decodePending(note.text); err != nil {
		return nil, nil, fmt.Errorf("the note of an unfinished write, %.60s, %w", note.key, err)
	}
	pending.note = note
	for path, group := range pending.give {
		if _, isRecord := keyAt(path); isRecord {
			pending.recorders = pending.recorders.With(group.Without(owners[path]...)...)
		}
	}
	written := map[fields.Path]bool{}
	for path, group := range owners {
		written[path] = slices.ContainsFunc(group, isPendingWriter)
		owners.Set(path, slices.DeleteFunc(group.Without(pending.take[path]...), isPendingWriter))
	}
	handOut(owners, pending.give, written, live)
	return owners, pending, nil
}

// handOut adds the owners that a note gives, with regard to what others have done between the two writes.
// written has the fields that the first write still owns.
func handOut(owners, give fields.Owners, written map[fields.Path]bool, live *unstructured.Unstructured) {
	finder := fields.NewFinder(live.Object)
	for path, group := range give {
		// Whoever has changed the field keeps it.
		if len(owners[path].Without(group...)) > 0 {
			continue
		}
		// Nobody gets a list entry that has been removed, or a field of one. Those of another API version cannot be looked up.
		// One that the first write or its owner still owns was removed by admission, as under a pin, and so is still its owner's wish.
		if !written[path] && (path.IsEntry() && !finder.Find(path).Present || !finder.Find(path.EnclosingEntry()).Present) {
			group = slices.DeleteFunc(slices.Clone(group), func(owner fields.Owner) bool {
				return owner.APIVersion == live.GetAPIVersion() && !owners[path].Has(owner)
			})
		}
		owners.Set(path, group)
	}
}

func isPendingWriter(owner fields.Owner) bool { return owner.Manager == PendingManager }

func decodePending(text string) (*PendingWrite, error) {
	var stored storedPending
	err := decodeVersioned(text, &stored)
	if err != nil {
		return nil, err
	}
	pending := &PendingWrite{IsAnonymous: stored.Removes == nil}
	for _, manager := range slices.Sorted(maps.Keys(stored.Removes)) {
		pending.Removes = append(pending.Removes, object.Identity{Name: stored.Removes[manager], Manager: manager})
	}
	if pending.give, err = fields.ReadOwners(stored.Give); err == nil {
		pending.take, err = fields.ReadOwners(stored.Take)
	}
	if err != nil {
		return nil, fmt.Errorf("is damaged: %w", err)
	}
	return pending, nil
}
