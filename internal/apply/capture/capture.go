// Package capture works out what a live object was before some edits, from its owners and from a manifest of it.
// Package between turns the two versions into a patch. Nothing in it uses the network.
package capture

import (
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

// Live is an object of a cluster.
type Live struct {
	Ref    object.Ref
	Schema fields.Schema
	undo.State
}

// Edits is an object with and without some edits. Both versions lack the same things: the defaults in what an edit has added.
type Edits struct {
	Before, After map[string]any
	// HasManifest is set if the earlier values come from a manifest. Without one, no removal shows.
	HasManifest bool
	// Changed lists the values that an edit has set, and Unknown those of them whose earlier value nothing tells.
	Changed, Unknown []fields.Path
	// Removed lists what the manifest has and the object lacks. A removal names no writer, so anybody may have made it.
	// Those in Unexplained count as no edit, since nothing points to an editor.
	Removed, Unexplained []fields.Path
	// Passed holds the owners of the fields that count as no edit, though the user may expect them to.
	Passed fields.Owners
	// Overridden names the patches that have a field which an edit has changed since.
	Overridden []string
	// Elsewhere holds the editors whose fields cannot be found, since they wrote in another API version.
	Elsewhere fields.Group
	// IsPinned is set when a pin may be what has removed a field, so that no removal counts.
	IsPinned bool

	// listKeys names, for each entry in Removed, the fields that identify it.
	listKeys map[fields.Path][]string
}

// HasWriter tells from an object's metadata alone whether one of some writers owns a field of it.
func HasWriter(metadata *unstructured.Unstructured, isWanted func(fields.Owner) bool) bool {
	return slices.ContainsFunc(fields.Writers(metadata), func(entry metav1.ManagedFieldsEntry) bool { return isWanted(fields.OwnerOf(entry)) })
}

// IsBookkeeping reports whether an annotation is one that kubectl or kpatch keeps for itself.
func IsBookkeeping(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return key == object.LastApplied || strings.HasSuffix("."+domain, ".kpatch.io")
}

// IsRoutineCommand reports whether an owner is kubectl scale, cordon or taint. People run those too, but mostly for the moment.
func IsRoutineCommand(owner fields.Owner) bool {
	return !owner.Applies() && (owner.Manager == "kubectl" || owner.Manager == "kubectl-taint")
}

// ByEditors returns the edits of some writers: the fields that only they own, with the earlier values from last-applied.
func ByEditors(live Live, isEditor func(fields.Owner) bool) Edits {
	r := newRewinder(live, isEditor)
	r.isRemovalAnEdit = r.isEditorNearest
	return r.sinceLastApplied()
}

// ByHand returns the hand edits, and every removal since last-applied, whoever has made it.
func ByHand(live Live) Edits { return newRewinder(live, undo.IsHandEditor).sinceLastApplied() }

func (r *rewinder) sinceLastApplied() Edits {
	r.isEdit = func(owners fields.Group, _ bool) bool {
		return len(owners) > 0 && !slices.ContainsFunc(owners, func(owner fields.Owner) bool { return !r.isEditor(owner) })
	}
	if manifest := r.LastAppliedManifest(); manifest != nil {
		return r.run(Declared(manifest, r.Schema))
	}
	return r.run(nil)
}

// LastAppliedManifest returns what the object's client-side owner has applied last, or nil.
func (l Live) LastAppliedManifest() *unstructured.Unstructured {
	applied, _ := l.LastApplied(l.Ref.APIVersion)
	// Controllers copy annotations, last-applied among them, to the objects that they make.
	if manifest := (&unstructured.Unstructured{Object: applied}); manifest.GetKind() == l.Ref.Kind && manifest.GetName() == l.Ref.Name {
		return manifest
	}
	return nil
}

// Since returns how an object differs from a manifest. That leaves out the server's defaults, the fields of patches, and what
// controllers have written. A controller is any writer that is no editor, no kubectl, and owns nothing as the manifest has it.
func Since(manifest *unstructured.Unstructured, live Live, isEditor func(fields.Owner) bool) Edits {
	declared := Declared(manifest, live.Schema)
	var deployers fields.Group
	given, found := fields.NewFinder(declared), fields.NewFinder(live.Content)
	for path, owners := range live.Owners {
		if value := given.Given(path); value.Present && !path.IsKey() && !fields.IsCollection(value.Value) && value.Equal(found.Find(path)) {
			deployers = deployers.With(owners...)
		}
	}
	r := newRewinder(live, isEditor)
	r.isComparing = true
	counts := func(owner fields.Owner) bool {
		return isEditor(owner) || strings.HasPrefix(owner.Manager, "kubectl") || deployers.Has(owner) && owner.Subresource == ""
	}
	r.isEdit = func(owners fields.Group, isDeclared bool) bool {
		if len(owners) == 0 {
			// Nobody owns what the server or a webhook has added.
			return isDeclared
		}
		return slices.ContainsFunc(owners, counts) && !slices.ContainsFunc(owners, r.isPatch)
	}
	return r.run(declared)
}

func newRewinder(live Live, isEditor func(fields.Owner) bool) *rewinder {
	edits := Edits{Passed: fields.Owners{}, IsPinned: len(marks.PinsIn(live.Content)) > 0, listKeys: map[fields.Path][]string{}}
	content := fields.NewFinder(live.Content)
	for path, owners := range live.Owners {
		for _, owner := range owners {
			if isEditor(owner) && owner.APIVersion != live.Ref.APIVersion && !content.Find(path).Present {
				edits.Elsewhere = edits.Elsewhere.With(owner)
			}
		}
	}
	unpatched := sync.OnceValue(func() undo.State { return live.RewoundFrom(live.State) })
	return &rewinder{Live: live, Edits: edits, isEditor: isEditor, isRemovalAnEdit: func(fields.Path) bool { return true }, unpatched: unpatched}
}

// isEditorNearest reports whether an editor has written at least as near to a removed field as any controller has.
// That is all that an object tells of who has removed it.
func (r *rewinder) isEditorNearest(removed fields.Path) bool {
	_, client := r.LastApplied(r.Ref.APIVersion)
	isController := func(owner fields.Owner) bool {
		return owner.Subresource == "" && !strings.HasPrefix(owner.Manager, "kubectl") && !client.Has(owner) && !r.isPatch(owner)
	}
	for around := removed; around != ""; {
		around = around.Parent()
		switch writers := r.Owners.Within(around); {
		case slices.ContainsFunc(writers, r.isEditor):
			return true
		case slices.ContainsFunc(writers, isController):
			return false
		}
	}
	return false
}

// Restore gives a field of some content its value in earlier, which is Before or what the server makes of that.
// A list entry goes back to its place. It reports false if the entry around the field is gone.
func (e Edits) Restore(content, earlier map[string]any, path fields.Path) bool {
	value, list, keys := fields.ValueAt(earlier, path), path.Parent(), e.listKeys[path]
	orderIn := func(version map[string]any) []any {
		return fields.ValueAt(version, list).As(fields.List, keys).Entries()
	}
	order := orderIn(content)
	if !value.Present || !fields.Put(content, path, value.Value) {
		return false
	}
	if path.IsEntry() && slices.Contains(e.Removed, path) {
		fields.Reorder(content, list, keys, fields.InsertAllAsIn(order, []any{path.Last()}, orderIn(earlier)))
	}
	return true
}
