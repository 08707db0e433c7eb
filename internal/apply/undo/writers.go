package undo

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

// This file reads what an object shows of its other writers. A server-side applier owns exactly the fields that it
// applied last. A client-side applier leaves a copy of what it applied in an annotation. Anybody else only edits.

// lastWrite is an entry of managedFields without its fields. The server sets its time whenever its owner changes a value.
type lastWrite struct {
	owner fields.Owner
	time  time.Time
}

func lastWrites(entries []metav1.ManagedFieldsEntry) []lastWrite {
	writes := make([]lastWrite, len(entries))
	for i, entry := range entries {
		writes[i].owner = fields.OwnerOf(entry)
		if entry.Time != nil {
			writes[i].time = entry.Time.Time
		}
	}
	return writes
}

func (s State) lastWriteBy(owner fields.Owner) (lastWrite, bool) {
	if i := slices.IndexFunc(s.writes, func(w lastWrite) bool { return w.owner.Is(owner) }); i >= 0 {
		return s.writes[i], true
	}
	return lastWrite{}, false
}

// timeOf returns when a patch was written. It takes the latest of the client's and the server's times,
// so that a clock that is wrong never makes an earlier write by somebody else look like a later one.
func (s State) timeOf(record *Record) time.Time {
	latest := record.Time
	for _, w := range s.writes {
		if (w.owner.Is(record.Owner()) || isPendingWriter(w.owner)) && w.time.After(latest) {
			latest = w.time
		}
	}
	return latest
}

func (s State) timeOfLastWrite() time.Time {
	var latest time.Time
	for _, w := range s.writes {
		if w.time.After(latest) {
			latest = w.time
		}
	}
	return latest
}

func (s State) isPatch(owner fields.Owner) bool {
	return owner.Applies() && (object.IsGenerated(owner.Manager) || s.Record(owner.Manager) != nil)
}

func isEditor(owner fields.Owner) bool { return !owner.Applies() }

// foreignAppliers returns those of a group that apply on the server, and are no patches.
func (s State) foreignAppliers(group fields.Group) fields.Group {
	var appliers fields.Group
	for _, owner := range group {
		if owner.Applies() && !s.isPatch(owner) {
			appliers = append(appliers, owner)
		}
	}
	return appliers
}

// clientApplier is the object's client-side owner. The zero value stands for none.
type clientApplier struct {
	owners fields.Group
	// config is what it applied last, and digest identifies that.
	config map[string]any
	digest string
}

// clientApplier ignores a copy in another API version, whose fields may have other paths.
func (s State) clientApplier(apiVersion string) clientApplier {
	path := annotationPath(object.LastApplied)
	owners := slices.DeleteFunc(slices.Clone(s.Owners[path]), fields.Owner.Applies)
	text, _ := fields.Read(s.Content, path, fields.Leaf, nil).Value.(string)
	var config map[string]any
	if len(owners) == 0 || utiljson.Unmarshal([]byte(text), &config) != nil || config["apiVersion"] != apiVersion || s.isEcho(config) {
		return clientApplier{}
	}
	sum := sha256.Sum256([]byte(text))
	return clientApplier{owners: owners, config: config, digest: hex.EncodeToString(sum[:8])}
}

// isEcho reports whether what a client applied was read from the patched object, as by kubectl get | kubectl apply.
// It then repeats the patch's values, and decides nothing about them. A record that is beside its object leaves only the uid to tell.
func (s State) isEcho(config map[string]any) bool {
	metadata := fields.Holding(config).Key("metadata")
	annotations, _ := metadata.Key("annotations").Value.(map[string]any)
	for key := range annotations {
		if strings.HasPrefix(key, object.UndoPrefix) {
			return true
		}
	}
	return s.Home.Beside && metadata.Key("uid").Present
}

// withEchoes returns who a revert takes each field from: the patch, and those who have applied its values back to the server.
func (s State) withEchoes(record *Record) func(fields.Path) fields.Group {
	patch, echoes := fields.Group{record.Owner()}, s.stored[record.Manager].echoes
	return func(path fields.Path) fields.Group {
		if f := record.Field(path); len(echoes) > 0 && f != nil && f.Changed() && f.HoldsIn(s.Content) {
			return patch.With(echoes...)
		}
		return patch
	}
}

// declared returns what the client-side owner gives for a field.
func (c clientApplier) declared(path fields.Path) fields.Cell {
	if c.config == nil {
		return fields.Cell{}
	}
	return fields.Given(c.config, path)
}

// setsAsText reports whether the client-side owner of a Secret gives a key of its data under stringData.
func (c clientApplier) setsAsText(path fields.Path) bool {
	return c.config["kind"] == "Secret" && path.Parent() == fields.At("data") && c.declared(fields.At("stringData", path.Name())).Present
}

// noteWriters adds to a new record what its revert will need to tell whether others have changed their minds.
// s is the object before the write, and owners is who owns what after it.
func (s State) noteWriters(record *Record, owners fields.Owners) {
	client := s.clientApplier(record.APIVersion)
	record.LastApplied, record.Parents = client.digest, s.sharedParents(record)
	for i := range record.Fields {
		f := &record.Fields[i]
		given := client.declared(f.Path)
		f.Declared = given.Present
		if keys, isMap := given.Value.(map[string]any); isMap && f.Form == fields.Leaf {
			f.DeclaredKeys = slices.Sorted(maps.Keys(keys))
		}
		if f.Intent == Remove && f.Before.Present && !f.Declared {
			client.noteDeclaredParent(record, f.Path)
		}
		if f.owned() && !f.Path.IsKey() {
			// Those who lose a field inside an entry are known from that field.
			stayed := owners[f.Path].Among(s.Owners[f.Path]).Without(record.Owner())
			f.Shared = s.foreignAppliers(stayed).Without(record.ownersInside(f)...)
		}
	}
}

// noteDeclaredParent adds the nearest map above a path that the client-side owner gives, unless the record has it as a field.
func (c clientApplier) noteDeclaredParent(record *Record, path fields.Path) {
	for above := range path.Ancestors() {
		if !c.declared(above).Present {
			continue
		}
		if isContent(above) && !above.IsEntry() && record.Field(above) == nil {
			record.Parents.Set(above, record.Parents[above].With(c.owners...))
		}
		return
	}
}

// ownersInside returns the appliers from whom the patch took fields inside a list entry that was there before it.
// Whoever applies a field of an entry owns the entry too.
func (r *Record) ownersInside(f *Field) fields.Group {
	if !f.Path.IsEntry() || !f.Before.Present || !f.After.Present {
		return nil
	}
	var owners fields.Group
	for _, inside := range r.beneath(f.Path) {
		if inside.Intent != Displace {
			owners = owners.With(inside.Owners...)
		}
	}
	return slices.DeleteFunc(owners.Without(f.Owners...), func(owner fields.Owner) bool { return !owner.Applies() })
}
