package undo

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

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
	s.sortBySequence()
	restoreLargeValues(s.Records, s.Content)
	s.copies = copiesIn(s, live.GroupVersionKind().GroupKind())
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
