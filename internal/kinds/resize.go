package kinds

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kinds/view"
)

// Sizes holds all of a Pod that only its resize subresource can change, by a name for each field.
type Sizes map[string]any

// IsPod reports whether a kind is a bare Pod.
func IsPod(kind schema.GroupKind) bool { return kind == schema.GroupKind{Kind: "Pod"} }

// eachSize visits the fields of a Pod that a resize changes, whether it has them or not.
func eachSize(pod map[string]any, visit func(name string, parent map[string]any, key string)) {
	spec := view.Map(pod).Child("spec")
	if spec == nil {
		return
	}
	visit("resources", spec, "resources")
	for _, list := range containerLists {
		for _, container := range spec.Children(list) {
			for _, key := range []string{"resources", "resizePolicy"} {
				visit(fmt.Sprintf("%s[%s].%s", list, container.Text("name"), key), container, key)
			}
		}
	}
}

// SizesOf returns the sizes of a Pod.
func SizesOf(pod map[string]any) Sizes {
	sizes := Sizes{}
	eachSize(pod, func(name string, parent map[string]any, key string) {
		if v, found := parent[key]; found {
			sizes[name] = v
		}
	})
	return sizes
}

// Same reports whether two sizes differ at most in how their quantities are spelt.
func (s Sizes) Same(other Sizes) bool {
	return Resembles(map[string]any(s), map[string]any(other)) && Resembles(map[string]any(other), map[string]any(s))
}

// Resizes reports whether two versions of a Pod have the same containers in other sizes.
func Resizes(before, after map[string]any) bool {
	for _, list := range containerLists {
		if !slices.Equal(containerNames(view.Map(before).Child("spec"), list), containerNames(view.Map(after).Child("spec"), list)) {
			return false
		}
	}
	return !SizesOf(before).Same(SizesOf(after))
}

// On returns a copy of a Pod that has these sizes.
func (s Sizes) On(pod map[string]any) map[string]any {
	resized := maps.Clone(pod)
	resized["spec"] = runtime.DeepCopyJSONValue(pod["spec"])
	eachSize(resized, func(name string, parent map[string]any, key string) {
		delete(parent, key)
		if v, found := s[name]; found {
			parent[key] = v
		}
	})
	return resized
}

// gainsResource reports whether a Pod gets a request or limit that it lacks. No resize may remove one.
func gainsResource(before, after map[string]any) bool {
	had := view.Map(SizesOf(before))
	for name, size := range SizesOf(after) {
		resources, _ := size.(map[string]any)
		for _, bound := range []string{"requests", "limits"} {
			for resource := range view.Map(resources).Child(bound) {
				if !had.Has(name, bound, resource) {
					return true
				}
			}
		}
	}
	return false
}
