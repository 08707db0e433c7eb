package fields

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// These functions read managedFields where they stand in a decoded object. GetManagedFields converts by reflection and
// encodes the fields as JSON, which ReadOwners then parses again; for an unchanged patch that would be most of the work.

func rawEntries(obj *unstructured.Unstructured) []any {
	return Holding(obj.Object).Key("metadata").Key("managedFields").Entries()
}

// TracksOwners reports whether an object has managedFields.
func TracksOwners(obj *unstructured.Unstructured) bool { return len(rawEntries(obj)) > 0 }

// Writers returns the entries of an object's managedFields, without their fields.
func Writers(obj *unstructured.Unstructured) []metav1.ManagedFieldsEntry {
	entries := slices.Grow([]metav1.ManagedFieldsEntry(nil), len(rawEntries(obj)))
	for _, raw := range rawEntries(obj) {
		text := func(key string) string {
			v, _ := Holding(raw).Key(key).Value.(string)
			return v
		}
		entry := metav1.ManagedFieldsEntry{
			Manager: text("manager"), Operation: metav1.ManagedFieldsOperationType(text("operation")), APIVersion: text("apiVersion"), Subresource: text("subresource"),
		}
		if written, err := time.Parse(time.RFC3339, text("time")); err == nil {
			entry.Time = &metav1.Time{Time: written.Local()}
		}
		entries = append(entries, entry)
	}
	return entries
}

// OwnsAnnotation reports whether anybody owns an annotation whose key starts with a prefix, whether or not it exists.
func OwnsAnnotation(obj *unstructured.Unstructured, prefix string) bool {
	for _, entry := range rawEntries(obj) {
		owned, _ := Holding(entry).Key("fieldsV1").Key("f:metadata").Key("f:annotations").Value.(map[string]any)
		for step := range owned {
			if strings.HasPrefix(step, fieldPrefix+prefix) {
				return true
			}
		}
	}
	return false
}

// OwnersIn returns who owns each field of an object.
func OwnersIn(obj *unstructured.Unstructured) (Owners, error) {
	owners, entries := Owners{}, rawEntries(obj)
	for i, writer := range Writers(obj) {
		tree, _ := Holding(entries[i]).Key("fieldsV1").Value.(map[string]any)
		if err := owners.addTree("", tree, OwnerOf(writer)); err != nil {
			return nil, fmt.Errorf("read the fields of manager %q: %w", writer.Manager, err)
		}
	}
	return owners, nil
}

// addTree walks the FieldsV1 beneath a path. A node is owned if it has nothing beneath it, or has the key ".".
func (o Owners) addTree(parent Path, tree map[string]any, owner Owner) error {
	for step, node := range tree {
		if step == "." {
			continue
		}
		if !strings.HasPrefix(step, fieldPrefix) {
			element, err := fieldpath.DeserializePathElement(step)
			if errors.Is(err, fieldpath.ErrUnknownPathElementType) {
				continue
			}
			if err != nil {
				return err
			}
			step = stepOf(element)
		}
		path := parent.step(step)
		below, _ := node.(map[string]any)
		if _, owned := below["."]; owned || len(below) == 0 {
			o[path] = append(slices.Clip(o[path]), owner)
		}
		if err := o.addTree(path, below, owner); err != nil {
			return err
		}
	}
	return nil
}
