// Package marks tells from an object's metadata alone what kpatch has left on it. It serves searches, which have no plan.
package marks

import (
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

// These mark a companion, the Secret that holds the values of another object's undo record. Clusters store these spellings.
const (
	CompanionPrefix = "kpatch-undo-"
	// TargetLabel holds the uid of that other object.
	TargetLabel = object.UndoPrefix + "target"
)

// IsCompanion reports whether an object is a companion.
func IsCompanion(metadata *unstructured.Unstructured) bool {
	return object.RefOf(metadata).IsSecret() && strings.HasPrefix(metadata.GetName(), CompanionPrefix) && metadata.GetLabels()[TargetLabel] != ""
}

// Carries reports whether an object has one of the patches, plain or pinned, or with none any patch.
// An unfinished revert counts, since its note may be all that is left of one.
func Carries(metadata *unstructured.Unstructured, identities ...object.Identity) bool {
	isWanted := func(carried object.Identity) bool {
		return len(identities) == 0 || slices.ContainsFunc(identities, func(wanted object.Identity) bool { return StandsFor(wanted, carried) })
	}
	if slices.ContainsFunc(PinsOn(metadata), func(pin Pin) bool { return isWanted(pin.Identity()) }) {
		return true
	}
	if !mentionsPatch(metadata) {
		return false
	}
	state, err := undo.Load(metadata)
	if err != nil || state.Pending != nil && (state.Pending.IsAnonymous || len(identities) == 0) {
		return true
	}
	return slices.ContainsFunc(state.PatchesAndLeaving(), isWanted)
}

// CarriesNearName reports whether an object has a patch whose name differs from a wanted one only by case or extension.
func CarriesNearName(metadata *unstructured.Unstructured, wanted []object.Identity) bool {
	if len(wanted) == 0 || !mentionsPatch(metadata) {
		return false
	}
	state, err := undo.Load(metadata)
	return err == nil && slices.ContainsFunc(state.Patches(), func(carried object.Identity) bool {
		return slices.ContainsFunc(wanted, func(patch object.Identity) bool { return object.NameResembles(patch.Name, carried.Unnumbered()) })
	})
}

// mentionsPatch spares a scan from decoding the owners of every object in the cluster.
func mentionsPatch(metadata *unstructured.Unstructured) bool {
	for key := range metadata.GetAnnotations() {
		if strings.HasPrefix(key, object.UndoPrefix) {
			return true
		}
	}
	return fields.OwnsAnnotation(metadata, object.UndoPrefix) ||
		slices.ContainsFunc(fields.Writers(metadata), func(entry metav1.ManagedFieldsEntry) bool { return object.IsGenerated(entry.Manager) })
}

// StandsFor reports whether a wanted identity may mean a patch that an object carries.
func StandsFor(wanted, carried object.Identity) bool {
	return carried.Manager == wanted.Manager || wanted.Explicit && (carried.Name == wanted.Name || IsRepeatOf(carried.Name, wanted.Name))
}

// repeatSuffix matches what kpatch adds to a name: a number for each further patch, and the words that name a restart.
var repeatSuffix = regexp.MustCompile(`(#\d+)?( \(restart for \S+\))?$`)

// IsRepeatOf reports whether a name is one that kpatch has made from another: with #2, #3 and so on, or for a restart.
func IsRepeatOf(name, base string) bool {
	return name != base && strings.HasPrefix(name, base) && repeatSuffix.ReplaceAllString(name, "") == base
}
