package command

import (
	"regexp"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
)

// pairManifests finds each manifest of base again in changed, where an overlay may have given it another namespace or name.
// It also returns those of changed that are left.
func pairManifests(base, changed []*manifest.Patch) (pairs map[*manifest.Patch]*manifest.Patch, left []*manifest.Patch) {
	pairs, left = map[*manifest.Patch]*manifest.Patch{}, slices.Clone(changed)
	overlay := commonRenaming(base, changed)
	isRenamed := func(before, after object.Ref) bool {
		return overlay.prefix+stemOf(before)+overlay.suffix == stemOf(after)
	}
	for _, isSame := range []func(before, after object.Ref) bool{
		func(before, after object.Ref) bool {
			return isRenamed(before, after) && before.Namespace == after.Namespace
		},
		isRenamed,
		// An overlay renames no object of some kinds, such as a CustomResourceDefinition.
		func(before, after object.Ref) bool { return before == after },
		func(before, after object.Ref) bool { return before.Name == after.Name },
	} {
		for _, before := range base {
			fits := func(after *manifest.Patch) bool {
				return after.Ref.GroupKind() == before.Ref.GroupKind() && isSame(before.Ref, after.Ref)
			}
			if pairs[before] != nil {
				continue
			}
			if i := slices.IndexFunc(left, fits); i >= 0 && !slices.ContainsFunc(left[i+1:], fits) {
				pairs[before] = left[i]
				left = slices.Delete(left, i, i+1)
			}
		}
	}
	return pairs, left
}

// A renaming is what an overlay puts around every name.
type renaming struct{ prefix, suffix string }

// commonRenaming returns the one that explains the most names, and of several the shortest.
// Any other likeness is chance: web-admin need not be what has become of web.
func commonRenaming(base, changed []*manifest.Patch) (best renaming) {
	stems := make([]string, len(changed))
	for i, after := range changed {
		stems[i] = stemOf(after.Ref)
	}
	counts := map[renaming]int{}
	for _, before := range base {
		stem := stemOf(before.Ref)
		for i, after := range changed {
			prefix, suffix, isInside := strings.Cut(stems[i], stem)
			if !isInside || before.Ref.Kind != after.Ref.Kind {
				continue
			}
			found := renaming{prefix, suffix}
			counts[found]++
			if counts[found] > counts[best] || counts[found] == counts[best] && len(prefix+suffix) < len(best.prefix+best.suffix) {
				best = found
			}
		}
	}
	return best
}

// contentHash matches what kustomize's generators append to a name. It changes with the content.
var contentHash = regexp.MustCompile(`-[bcdfghkmt245-9]{10}$`)

func stemOf(ref object.Ref) string {
	if ref.Kind == "ConfigMap" || ref.IsSecret() {
		return contentHash.ReplaceAllString(ref.Name, "")
	}
	return ref.Name
}
