package undo

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

// State is an object as patches see it. Treat it as a value: methods return a new one.
type State struct {
	// Content is the object without its identity, its status and what the server and kpatch keep on it.
	Content map[string]any
	Owners  fields.Owners
	// Records holds the undo records that count, oldest first.
	Records []*Record
	// Untrusted holds the undo annotations that do not count, because their patch does not own them or they cannot be read.
	Untrusted map[string]string
	// Pending is set when a write was cut short before it handed out ownership. Owners is as it will be.
	Pending *PendingWrite
	Home    Home

	apiVersion string
	// stored says, by manager, how each record was found.
	stored  map[string]storedAs
	copies  []copied
	damaged map[string]error
	writes  []lastWrite
	// The control plane changes these at any time and no patch does, so they are kept apart from Content and Owners.
	asideAnnotations map[string]any
	asideOwners      fields.Owners
}

type storedAs struct {
	annotation
	// echoes are those who have read the object and applied all of it again, the record included.
	echoes fields.Group
}

// isContent reports whether a path belongs to State.Content.
func isContent(path fields.Path) bool {
	names := append(path.Steps(), "", "", "")[:3]
	for i, step := range names {
		names[i] = strings.TrimPrefix(step, "f:")
	}
	switch names[0] {
	case "", "apiVersion", "kind", "status":
		return false
	case "metadata":
		bookkeeping := names[1] == "annotations" && (names[2] == "" || isBookkeeping(names[2]))
		return names[1] != "" && isContentMetadata(names[1]) && !bookkeeping
	}
	return true
}

func isContentMetadata(key string) bool {
	return key != "name" && key != "namespace" && !object.IsServerMetadata(key)
}

func isBookkeeping(key string) bool {
	return strings.HasPrefix(key, object.UndoPrefix) || object.IsControllerAnnotation(key)
}

// ContentOf returns what State.Content would be. It shares memory with obj.
func ContentOf(obj *unstructured.Unstructured) map[string]any {
	content := maps.Clone(obj.Object)
	maps.DeleteFunc(content, func(key string, _ any) bool { return key == "apiVersion" || key == "kind" || key == "status" })
	metadata := copyOf(content["metadata"])
	maps.DeleteFunc(metadata, func(key string, _ any) bool { return !isContentMetadata(key) })
	// The map is always there, since a record keeps it alive.
	annotations := copyOf(metadata["annotations"])
	maps.DeleteFunc(annotations, func(key string, _ any) bool { return isBookkeeping(key) })
	content["metadata"], metadata["annotations"] = metadata, annotations
	return content
}

func copyOf(v any) map[string]any {
	copied := map[string]any{}
	if content, ok := v.(map[string]any); ok {
		maps.Copy(copied, content)
	}
	return copied
}

// Load reads an object. Records that have a companion come without their values: see Fill.
func Load(live *unstructured.Unstructured) (State, error) {
	owners, pending, err := finalOwners(live)
	if err != nil {
		return State{}, err
	}
	stored := storedOn(live, owners)
	s := State{
		Content: ContentOf(live), Owners: owners, Pending: pending, Home: homeOf(live, stored), Untrusted: map[string]string{},
		stored: map[string]storedAs{}, damaged: map[string]error{}, asideAnnotations: map[string]any{}, asideOwners: fields.Owners{},
		apiVersion: live.GetAPIVersion(), writes: lastWrites(fields.Writers(live)),
	}
	s.Home.Beside = s.Home.Beside || pending != nil && pending.note.isBeside()
	for key, text := range live.GetAnnotations() {
		if object.IsControllerAnnotation(key) {
			s.asideAnnotations[key] = text
		}
	}
	// A note that is not the pending one is a copy, and goes with the next write that has a note.
	for _, a := range slices.DeleteFunc(stored, func(a annotation) bool { return isNoteKey(a.key) }) {
		s.loadRecord(a)
	}
	for path, group := range s.Owners {
		if isContent(path) {
			continue
		}
		delete(s.Owners, path)
		key, isUndo := keyAt(path)
		if _, isCopy := s.Untrusted[key]; isCopy || !isUndo {
			s.asideOwners[path] = group
		}
	}
	s.sortRecords()
	restoreLargeValues(s.Records, s.Content)
	s.copies = s.readCopies(live.GroupVersionKind().GroupKind())
	return s, nil
}

// loadRecord trusts a record only while the patch that it names owns it.
func (s *State) loadRecord(a annotation) {
	owners := s.Owners[annotationPath(a.key)]
	for _, owner := range owners {
		if !owner.Applies() || s.Record(owner.Manager) != nil {
			continue
		}
		record, err := Decode(a.text, owner.Manager)
		if err == nil {
			record.Object = s.Home.object
			echoes := slices.DeleteFunc(owners.Without(owner), func(other fields.Owner) bool { return !other.Applies() })
			s.Records, s.stored[owner.Manager] = append(s.Records, record), storedAs{a, echoes}
			return
		}
		isOurs := strings.HasPrefix(a.key, s.Home.prefix) && !errors.Is(err, errOtherManager)
		if isOurs || object.IsGenerated(owner.Manager) || a.key == formerKey(owner.Manager) {
			s.damaged[owner.Manager] = a.damage(err)
		}
	}
	s.Untrusted[a.key] = a.text
}

func (a annotation) damage(err error) error {
	if a.isBeside() {
		return fmt.Errorf("the undo record in managedFields %w; to give up the earlier values instead, remove the patch's entry there", err)
	}
	return fmt.Errorf("the undo record in annotation %s %w; to give up the earlier values instead, remove that annotation", a.key, err)
}

func (s *State) sortRecords() {
	slices.SortFunc(s.Records, func(a, b *Record) int {
		return cmp.Or(cmp.Compare(a.Sequence, b.Sequence), cmp.Compare(a.Manager, b.Manager))
	})
}

// WithCompanions lists the records whose values are in a companion Secret, and the copies of such records that count.
func (s State) WithCompanions() []*Record {
	records := slices.Clone(s.Records)
	for _, c := range s.copies {
		if c.isEvidence {
			records = append(records, c.record)
		}
	}
	return slices.DeleteFunc(records, func(record *Record) bool { return record.Companion == "" })
}

// Fill puts the whole record from a companion in the place of one from WithCompanions.
func (s State) Fill(record, whole *Record) State {
	// The ports of Services may have been noted after the companion was made.
	whole.Companion, whole.Endpoints = record.Companion, record.Endpoints
	if i := slices.IndexFunc(s.copies, func(c copied) bool { return c.record == record }); i >= 0 {
		s.copies = slices.Clone(s.copies)
		s.copies[i].record = whole
		return s
	}
	s = s.With(record.Manager, whole)
	restoreLargeValues(s.Records, s.Content)
	return s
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
	s.sortRecords()
	return s
}

// Record returns the record of a manager, or nil if it has none that counts.
func (s State) Record(manager string) *Record {
	if i := slices.IndexFunc(s.Records, func(r *Record) bool { return r.Manager == manager }); i >= 0 {
		return s.Records[i]
	}
	return nil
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

func (s State) lastSequence() int64 {
	if len(s.Records) == 0 {
		return 0
	}
	return s.Records[len(s.Records)-1].Sequence
}
