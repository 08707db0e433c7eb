package undo

import (
	"encoding/base64"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

// Home is where an object keeps its records and its pending note. Nothing else in kpatch knows how they are named.
//
// Mostly they are annotations. Their keys have a hash of the object's uid, so a controller that copies annotations to another
// object overwrites nothing there. A record takes the first free number, so the copies are never more than the patches that
// the object has had at one time.
//
// Where annotations must not change, or do not last, the text is spelt in the name of an annotation that is owned in
// managedFields and does not exist. That is written in the same request as the values too, and no controller reads it.
type Home struct {
	// Beside is set when the object's annotations are left alone. Every value is then in a companion Secret.
	Beside bool
	// prefix starts the keys of this object, and object names it in its records.
	prefix, object string
	// goneVersions are the API versions that the server can no longer convert to.
	goneVersions []string
}

const (
	noteName = "pending"
	// textMark stands between the name and the text of what is kept in managedFields. No annotation's key has one.
	textMark = "="
)

// An annotation is a record or a note, as it is stored.
type annotation struct{ key, text string }

func (a annotation) isBeside() bool { return strings.Contains(a.key, textMark) }

func isNoteKey(key string) bool {
	name, _, _ := strings.Cut(key, textMark)
	return strings.HasSuffix(name, noteName)
}

func annotationPath(key string) fields.Path { return fields.At("metadata", "annotations", key) }

// keyAt returns the key that a path leads to, if that is one of kpatch's.
func keyAt(path fields.Path) (string, bool) {
	if !strings.HasPrefix(string(path), string(undoPaths)) {
		return "", false
	}
	return path.Name(), true
}

var undoPaths = annotationPath(object.UndoPrefix)

// formerKey is the key under which formats 1 and 2 keep the record of a field manager.
func formerKey(manager string) string { return object.UndoPrefix + object.UUID(manager).String() }

func homeOf(live *unstructured.Unstructured, stored []annotation) Home {
	ref := object.RefOf(live)
	return Home{
		Beside: kinds.PassesAnnotationsOn(ref.GroupKind()) || slices.ContainsFunc(stored, annotation.isBeside),
		prefix: object.UndoPrefix + object.UUID(string(live.GetUID())).String()[:8] + "-", object: ref.String(),
	}
}

// storedOn returns the records and notes that an object has, copies included, sorted by key.
func storedOn(live *unstructured.Unstructured, owners fields.Owners) []annotation {
	texts := live.GetAnnotations()
	maps.DeleteFunc(texts, func(key, _ string) bool { return !strings.HasPrefix(key, object.UndoPrefix) })
	var stored []annotation
	for key, text := range texts {
		stored = append(stored, annotation{key, text})
	}
	for path := range owners {
		key, _ := keyAt(path)
		if _, encoded, isBeside := strings.Cut(key, textMark); isBeside {
			// What is not base64 is no record either, and decoding the record says so.
			text, _ := base64.RawURLEncoding.DecodeString(encoded)
			stored = append(stored, annotation{key, string(text)})
		}
	}
	slices.SortFunc(stored, func(a, b annotation) int { return strings.Compare(a.key, b.key) })
	return stored
}

// Stored returns the text of every record, note and copy that an object has.
func Stored(live *unstructured.Unstructured) []string {
	// With owners that cannot be read, the annotations are all that there is to go by.
	owners, _, _ := finalOwners(live)
	var texts []string
	for _, a := range storedOn(live, owners) {
		texts = append(texts, a.text)
	}
	return texts
}

func (h Home) named(name, text string) annotation {
	if h.Beside {
		return annotation{h.prefix + name + textMark + base64.RawURLEncoding.EncodeToString([]byte(text)), text}
	}
	return annotation{h.prefix + name, text}
}

// SendsManagedFields reports whether every write has to set managedFields, which server-side apply cannot.
func (h Home) SendsManagedFields() bool { return h.Beside || len(h.goneVersions) > 0 }

// NoteKey returns the annotation for the pending note, if that is not beside the object.
func (h Home) NoteKey() string { return h.prefix + noteName }

// placeRecords says, by manager, how each record is stored once the object has gone from latest to s.
// A record that has not changed keeps its bytes, since the time of its write is evidence.
func (s State) placeRecords(latest State) map[string]annotation {
	placed, slot := map[string]annotation{}, 0
	for _, record := range s.Records {
		old, had := latest.stored[record.Manager]
		switch earlier := latest.Record(record.Manager); {
		case had && old.isBeside() == s.Home.Beside && earlier != nil && (earlier == record || earlier.Annotation() == record.Annotation()):
			placed[record.Manager] = old.annotation
		case s.Home.Beside:
			placed[record.Manager] = s.Home.named("record", record.Annotation())
		case had && strings.HasPrefix(old.key, s.Home.prefix):
			placed[record.Manager] = annotation{old.key, record.Annotation()}
		default:
			for slot++; latest.isTaken(s.Home.prefix + strconv.Itoa(slot)); slot++ {
				continue
			}
			placed[record.Manager] = s.Home.named(strconv.Itoa(slot), record.Annotation())
		}
	}
	return placed
}

// isTaken reports whether a key holds a record, or a copy that still says something. A key that a client-side owner has
// applied is taken too, since its next apply would delete it.
func (s State) isTaken(key string) bool {
	for _, kept := range s.stored {
		if kept.key == key {
			return true
		}
	}
	lastApplied, _ := fields.ValueAt(s.Content, annotationPath(object.LastApplied)).Value.(string)
	_, isThere := s.Untrusted[key]
	isSpent := slices.ContainsFunc(s.copies, func(c copied) bool { return c.key == key && !c.isEvidence })
	return isThere && !isSpent || strings.Contains(lastApplied, key+`"`)
}

// Annotation returns the key and the text of a manager's record, as Render gives them.
func (s State) Annotation(manager string, latest State) (key, text string) {
	placed := s.placeRecords(latest)[manager]
	return placed.key, placed.text
}
