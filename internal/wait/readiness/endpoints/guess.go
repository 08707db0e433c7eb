package endpoints

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kinds/view"
)

// GuessChange lays the fields that some patches name over an object, with no schema and no regard for directives.
// That is good enough to begin the reads which the real change will probably need, while the server is still trying it.
func GuessChange(live *unstructured.Unstructured, outlines ...map[string]any) Change {
	if !IsService(live) && servingTemplate(live) == nil {
		return Change{Before: live, After: live}
	}
	content := live.Object
	for _, outline := range outlines {
		content = overlay(content, outline)
	}
	return Change{Before: live, After: &unstructured.Unstructured{Object: content}}
}

// overlay changes neither of its arguments.
func overlay(base, patch map[string]any) map[string]any {
	merged := map[string]any{}
	maps.Copy(merged, base)
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(merged, key)
		case map[string]any:
			merged[key] = overlay(view.Map(base).Child(key), value)
		case []any:
			if key == "ports" || key == "containers" || key == "initContainers" {
				merged[key] = overlayEntries(view.Map(base).Children(key), view.Map(patch).Children(key))
			}
		default:
			if !strings.HasPrefix(key, "$") {
				merged[key] = value
			}
		}
	}
	return merged
}

// overlayEntries knows the keys of the lists that matter here, which are those of ports and containers.
func overlayEntries(base, patch []view.Map) []any {
	keyOf := func(entry view.Map) string {
		if number := entry.Count("containerPort") + entry.Count("port"); number != 0 {
			return port{number: number, protocol: protocolOf(entry)}.String()
		}
		return entry.Text("name")
	}
	for _, entry := range patch {
		if i := slices.IndexFunc(base, func(old view.Map) bool { return keyOf(old) == keyOf(entry) }); i >= 0 {
			base[i] = overlay(base[i], entry)
		} else {
			base = append(base, entry)
		}
	}
	merged := make([]any, len(base))
	for i, entry := range base {
		merged[i] = map[string]any(entry)
	}
	return merged
}
