package undo

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/object"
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

	apiVersion string
	damaged    map[string]error
	writes     []lastWrite
	// The control plane changes these at any time and no patch does, so they are kept apart from Content and Owners.
	asideAnnotations map[string]any
	asideOwners      fields.Owners
}

func annotationPath(key string) fields.Path { return fields.At("metadata", "annotations", key) }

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

// Load reads an object. The records of a Secret come without their values: see Fill.
func Load(live *unstructured.Unstructured) (State, error) {
	owners, pending, err := finalOwners(live)
	if err != nil {
		return State{}, err
	}
	s := State{
		Content: ContentOf(live), Owners: owners, Pending: pending, Untrusted: map[string]string{},
		damaged: map[string]error{}, asideAnnotations: map[string]any{}, asideOwners: fields.Owners{},
		apiVersion: live.GetAPIVersion(), writes: lastWrites(fields.Writers(live)),
	}
	for key, text := range live.GetAnnotations() {
		switch {
		case key == PendingKey:
			delete(s.Owners, annotationPath(key))
		case strings.HasPrefix(key, object.UndoPrefix):
			s.loadRecord(key, text)
		case object.IsControllerAnnotation(key):
			s.asideAnnotations[key] = text
		}
	}
	for path, group := range s.Owners {
		if !isContent(path) {
			s.asideOwners[path] = group
			delete(s.Owners, path)
		}
	}
	s.sortRecords()
	return s, nil
}

func (s *State) loadRecord(key, text string) {
	s.Untrusted[key] = text
	for _, owner := range s.Owners[annotationPath(key)] {
		if !owner.Applies() || AnnotationKey(owner.Manager) != key {
			continue
		}
		record, err := Decode(text, owner.Manager)
		if err != nil {
			s.damaged[owner.Manager] = fmt.Errorf("the undo record in annotation %s %w", key, err)
			return
		}
		s.Records = append(s.Records, record)
		delete(s.Untrusted, key)
		delete(s.Owners, annotationPath(key))
	}
}

func (s *State) sortRecords() {
	slices.SortFunc(s.Records, func(a, b *Record) int {
		return cmp.Or(cmp.Compare(a.Sequence, b.Sequence), cmp.Compare(a.Manager, b.Manager))
	})
}

// Fill gives a Secret's record the values from its companion.
func (s State) Fill(record *Record, companion string) (State, error) {
	whole, err := Decode(companion, record.Manager)
	if err != nil {
		return s, fmt.Errorf("the undo record in Secret %s %w", record.Companion, err)
	}
	whole.Companion = record.Companion
	return s.With(record.Manager, whole), nil
}

// With replaces the record of a manager. A nil record removes it.
func (s State) With(manager string, record *Record) State {
	s.Records = slices.DeleteFunc(slices.Clone(s.Records), func(r *Record) bool { return r.Manager == manager })
	if record != nil {
		s.Records = append(s.Records, record)
		s.sortRecords()
	}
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
	for key := range latest.Untrusted {
		if text, kept := s.Untrusted[key]; kept {
			annotations[key] = text
		} else {
			delete(owners, annotationPath(key))
		}
	}
	for _, record := range s.Records {
		key := AnnotationKey(record.Manager)
		annotations[key], owners[annotationPath(key)] = record.Annotation(), fields.Group{record.Owner()}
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
