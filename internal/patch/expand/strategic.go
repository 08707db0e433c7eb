package expand

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/mergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch"
	"kpatch.io/kpatch/internal/problem"
)

// groupsWithoutTypes are built in, but client-go has no Go types for them. Outside metadata, none of their lists merges.
var groupsWithoutTypes = []string{"apiextensions.k8s.io", "apiregistration.k8s.io"}

var missingMergeKey = regexp.MustCompile(`does not contain declared merge key: (\w+)$`)

// mergeStrategically reads how lists merge from the tags of the kind's Go type, as the server does. It changes whole.
func (in Input) mergeStrategically(whole map[string]any) (map[string]any, error) {
	kind := in.Object.GroupVersionKind()
	var strategies strategicpatch.LookupPatchMeta = metadataOnly{isRoot: true}
	goType, err := scheme.Scheme.New(kind)
	switch {
	case err == nil:
		strategies = strategicpatch.PatchMetaFromStruct{T: strategicpatch.GetTagStructTypeOrDie(goType)}
	case slices.Contains(groupsWithoutTypes, kind.Group):
	case in.InStream:
		merged, err := mergeAsKustomize("", whole, in.Patch.Tree())
		return mapOf(merged), err
	default:
		return nil, fmt.Errorf("a strategic merge patch works only on built-in kinds, as in kubectl, and %s is none; "+
			"pass --type merge, which replaces lists as kustomize does here, or leave --type out", kind.GroupKind())
	}
	merge := func(whole, patch map[string]any) (map[string]any, error) {
		return strategicpatch.StrategicMergeMapPatchUsingLookupPatchMeta(whole, runtime.DeepCopyJSON(patch), strategies)
	}
	patched, err := merge(whole, in.Patch.Body)
	if err == nil {
		return patched, nil
	}
	field, line := narrowDown(in.Patch.Tree(), func(part any) bool {
		_, partErr := merge(in.wholeObject(), mapOf(part))
		return partErr != nil && rewordStrategic(partErr) == rewordStrategic(err)
	})
	return nil, &Fault{strings.TrimPrefix(field, "."), line, problem.Invalid, errors.New(rewordStrategic(err))}
}

// dropUnreadDirectives removes the directives that the library leaves in what it copies whole: a new entry, or a list that does not merge.
// The server drops them as unknown fields. It returns a warning for each $patch, whose author expected it to do something.
func dropUnreadDirectives(at place) (warnings []string) {
	content := mapOf(at.base.Value)
	for _, key := range slices.Sorted(maps.Keys(content)) {
		if below := at.key(key); !patch.IsStrategicDirective(key) || !below.schema.IsUndeclared() {
			warnings = append(warnings, dropUnreadDirectives(below)...)
			continue
		}
		delete(content, key)
		if key == fields.Directive {
			warnings = append(warnings, at.field+": $patch does nothing here, as in kubectl, since this is set as a whole; leave --type out to merge or delete its entries")
		}
	}
	for _, entry := range at.base.Entries() {
		warnings = append(warnings, dropUnreadDirectives(place{field: at.field, schema: at.schema.Entry(), base: fields.Holding(entry)})...)
	}
	return warnings
}

// rewordStrategic says what the library means, without the part of the patch that it quotes.
func rewordStrategic(err error) string {
	switch text := err.Error(); {
	case missingMergeKey.MatchString(text):
		return fmt.Sprintf("an entry has no %s, by which this list is merged; add it", missingMergeKey.FindStringSubmatch(text)[1])
	case errors.Is(err, mergepatch.ErrBadPatchFormatForRetainKeys):
		return "$retainKeys must be a list that names every key which the patch sets beside it"
	case errors.Is(err, mergepatch.ErrBadPatchFormatForSetElementOrderList), strings.HasPrefix(text, "The order in patch list"):
		return "$setElementOrder must be a list that has every entry of the patch's list, in the same order"
	case strings.HasPrefix(text, "unknown patch type"), strings.HasPrefix(text, "merging lists cannot"):
		return "in a strategic merge patch, $patch is replace or delete; leave --type out to use kpatch's own directives"
	case strings.HasPrefix(text, "cannot merge lists without merge key"):
		return "$deleteFromPrimitiveList works only on a list of plain values; set the whole list"
	case strings.HasPrefix(text, "list element types are not identical"), errors.Is(err, mergepatch.ErrNoListOfLists):
		return "the entries of this list are not all of one type; check their indentation and quotes"
	}
	return "kubectl would refuse this part of a strategic merge patch too; check its fields with kubectl explain"
}

// maxNarrowingTries bounds the merges that are spent on finding the line of one error.
const maxNarrowingTries = 200

// narrowDown finds the deepest field of a patch that fails by itself, since the library does not say where it failed.
func narrowDown(n patch.Node, fails func(part any) bool) (field string, line problem.Position) {
	tries, wrap := 0, func(part any) any { return part }
	for {
		outer, parts := wrap, splitPatch(n)
		i := slices.IndexFunc(parts[:min(len(parts), maxNarrowingTries-tries)], func(part patchPart) bool {
			tries++
			return fails(outer(part.alone(part.node.Data())))
		})
		if i < 0 || parts[i].node == n {
			return field, n.At()
		}
		field, n, wrap = field+parts[i].step, parts[i].node, func(v any) any { return outer(parts[i].alone(v)) }
	}
}

// patchPart is one key of a map, or one entry of a list.
type patchPart struct {
	step string
	node patch.Node
	// alone returns the map or list with nothing but this part in it, and with the scalars that may identify it.
	alone func(value any) any
}

func splitPatch(n patch.Node) []patchPart {
	var parts []patchPart
	switch n := n.(type) {
	case *patch.List:
		for i, entry := range n.Elements {
			step := fmt.Sprintf("[%d]", i)
			if name := fields.NameOf(entry.Data()); name != "" {
				step = "[name=" + name + "]"
			}
			parts = append(parts, patchPart{step, entry, func(v any) any { return []any{v} }})
		}
	case *patch.Map:
		scalars := maps.Clone(mapOf(n.Data()))
		maps.DeleteFunc(scalars, func(_ string, v any) bool { return fields.IsCollection(v) })
		// A map whose scalars fail by themselves is as deep as it gets.
		if len(scalars) > 0 {
			parts = append(parts, patchPart{"", n, func(any) any { return scalars }})
		}
		for _, key := range n.Names() {
			if _, isScalar := scalars[key]; !isScalar {
				parts = append(parts, patchPart{"." + key, n.Fields[key], func(v any) any {
					alone := maps.Clone(scalars)
					alone[key] = v
					return alone
				}})
			}
		}
	}
	return parts
}

// metadataOnly knows how the lists of metadata merge, and replaces all others.
type metadataOnly struct{ isRoot bool }

func (m metadataOnly) LookupPatchMetadataForStruct(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	if m.isRoot && key == "metadata" {
		metadata, err := strategicpatch.NewPatchMetaFromStruct(metav1.ObjectMeta{})
		return metadata, strategicpatch.PatchMeta{}, err
	}
	return metadataOnly{}, strategicpatch.PatchMeta{}, nil
}

func (metadataOnly) LookupPatchMetadataForSlice(string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return metadataOnly{}, strategicpatch.PatchMeta{}, nil
}

func (metadataOnly) Name() string { return "object" }
