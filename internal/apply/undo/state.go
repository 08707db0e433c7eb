package undo

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

// State is an object as patches see it. Treat it as a value: methods return a new one.
type State struct {
	// Content is the object without its identity, its status and what the server and kpatch keep on it.
	Content map[string]any
	Owners  fields.Owners
	// Records holds the undo records that count.
	Records
	// Untrusted holds the undo annotations that do not count, because their patch does not own them or they cannot be read.
	Untrusted map[string]string
	// Pending is set when a write was cut short before it handed out ownership. Owners is as it will be.
	Pending *PendingWrite
	Home    Home

	apiVersion string
	// stored says, by manager, how each record was found.
	stored  map[string]storedAs
	copies  copies
	damaged map[string]error
	writes  writeLog
	// The control plane changes these at any time and no patch does, so they are kept apart from Content and Owners.
	asideAnnotations map[string]any
	asideOwners      fields.Owners
}

type storedAs struct {
	annotation
	// echoes are those who have read the object and applied all of it again, the record included.
	echoes fields.Group
}

// With replaces the record of a manager. A nil record removes it.
func (s State) With(manager string, record *Record) State {
	s.Records = slices.DeleteFunc(slices.Clone(s.Records), func(r *Record) bool { return r.Manager == manager })
	if record == nil {
		return s
	}
	if record.Object != s.Home.object {
		record = new(*record)
		record.Object = s.Home.object
	}
	s.Records = append(s.Records, record)
	s.sortBySequence()
	return s
}

// Patches lists the patches on the object: those with a record, oldest first, and then those that have lost theirs.
func (s State) Patches() []object.Identity {
	var patches []object.Identity
	for _, record := range s.Records {
		patches = append(patches, object.Identity{Name: record.Name, Manager: record.Manager})
	}
	lost := slices.Collect(maps.Keys(s.damaged))
	for _, owner := range s.Owners.Within("") {
		if owner.Applies() && object.IsGenerated(owner.Manager) && s.Record(owner.Manager) == nil {
			lost = append(lost, owner.Manager)
		}
	}
	slices.Sort(lost)
	for _, manager := range slices.Compact(lost) {
		patches = append(patches, object.ManagedBy(manager))
	}
	return patches
}

// PatchesAndLeaving is Patches, and then those that the pending write has all but taken off.
func (s State) PatchesAndLeaving() []object.Identity {
	if s.Pending == nil {
		return s.Patches()
	}
	return append(s.Patches(), s.Pending.Removes...)
}

// Damage says why a manager's record cannot be read, or is nil.
func (s State) Damage(manager string) error { return s.damaged[manager] }

// SameAs reports whether two reads of an object differ in nothing that a patch cares about.
func (s State) SameAs(other State) bool {
	return fields.Equal(s.Content, other.Content) && s.Owners.Equal(other.Owners) && maps.Equal(s.Untrusted, other.Untrusted) &&
		slices.EqualFunc(s.Records, other.Records, func(a, b *Record) bool { return a == b || a.Annotation() == b.Annotation() })
}

// Render returns the content and all owners that the object must have to be in this state.
// What the control plane keeps on it comes from latest.
func (s State) Render(latest State) (map[string]any, fields.Owners) {
	content, owners := maps.Clone(s.Content), maps.Clone(s.Owners)
	metadata := copyOf(content["metadata"])
	annotations := copyOf(metadata["annotations"])
	maps.Copy(annotations, latest.asideAnnotations)
	maps.Copy(owners, latest.asideOwners)
	keep := func(a annotation) {
		if !a.isBeside() {
			annotations[a.key] = a.text
		}
	}
	for key := range latest.Untrusted {
		if text, kept := s.Untrusted[key]; kept {
			keep(annotation{key, text})
		} else {
			delete(owners, annotationPath(key))
		}
	}
	placed := s.placeRecords(latest)
	for _, record := range s.Records {
		a, holders := placed[record.Manager], fields.Group{record.Owner()}
		if record.SameRun(latest.Record(record.Manager)) {
			holders = holders.With(latest.stored[record.Manager].echoes...)
		}
		keep(a)
		owners[annotationPath(a.key)] = holders
	}
	content["metadata"], metadata["annotations"] = metadata, annotations
	return content, owners
}

// clone copies the content, the owners and the list of records. Whoever changes a record must clone that first.
func (s State) clone() State {
	s.Content, s.Owners, s.Records = runtime.DeepCopyJSON(s.Content), maps.Clone(s.Owners), slices.Clone(s.Records)
	return s
}
