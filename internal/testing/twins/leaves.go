package twins

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/testing/simulate"
)

// leaves is an object as a flat map from paths to JSON. A list has one leaf for each entry, and one for their order.
type leaves map[string]string

const orderStep = "(order)"

func step(path, name string) string {
	return strings.TrimPrefix(path+"/"+strings.ReplaceAll(name, "/", "~"), "/")
}

func lastStep(path string) string { return path[strings.LastIndex(path, "/")+1:] }

func parentOf(path string) string { return path[:max(0, strings.LastIndex(path, "/"))] }

func within(path, root string) bool { return path == root || strings.HasPrefix(path, root+"/") }

func withinAny(path string, roots []string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return within(path, root) })
}

func hasWithin[V any](paths map[string]V, root string) bool {
	for path := range paths {
		if within(path, root) {
			return true
		}
	}
	return false
}

func entryStep(entry any, key string) string {
	if content, isMap := entry.(map[string]any); isMap && key != "" {
		entry = content[key]
	}
	return "[" + strings.ReplaceAll(jsonOf(entry), `"`, "") + "]"
}

// leavesOf leaves out the object's identity and status, and the annotations that kpatch and the control plane keep.
func (s *Subject) leavesOf(obj map[string]any) leaves {
	found := leaves{}
	for name, section := range obj {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata", "status"}, name) {
			s.flatten(found, name, section)
		}
	}
	whole := unstructured.Unstructured{Object: obj}
	for key, v := range whole.GetLabels() {
		found[step("metadata/labels", key)] = jsonOf(v)
	}
	for key, v := range whole.GetAnnotations() {
		if !strings.Contains(key, "kpatch.io/") && !strings.HasPrefix(key, "deployment.kubernetes.io/") && key != simulate.LastApplied {
			found[step("metadata/annotations", key)] = jsonOf(v)
		}
	}
	return found
}

func (s *Subject) flatten(into leaves, path string, v any) {
	v = s.linesOf(lastStep(path), v)
	content, _ := v.(map[string]any)
	entries, _ := v.([]any)
	if len(content) == 0 && len(entries) == 0 {
		into[path] = jsonOf(v)
		return
	}
	for name, below := range content {
		s.flatten(into, step(path, name), below)
	}
	key := s.Keys[lastStep(path)]
	for _, entry := range entries {
		id := entryStep(entry, key)
		into[step(path, orderStep)] += id
		if key == "" {
			into[step(path, id)] = "present"
		} else {
			s.flatten(into, step(path, id), entry)
		}
	}
}

// differing lists the paths at which two objects differ, sorted.
func differing(a, b leaves) []string {
	all := maps.Clone(a)
	maps.Copy(all, b)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(path string) bool { return a[path] == b[path] })
}

func describe(paths []string, labels [2]string, a, b leaves) string {
	var lines []string
	for _, path := range paths {
		lines = append(lines, fmt.Sprintf("\n  %s: %s %q, %s %q", path, labels[0], a[path], labels[1], b[path]))
	}
	return strings.Join(lines, "")
}

// ownersOf has one leaf for each manager and field, spelt as in managedFields.
func ownersOf(obj *unstructured.Unstructured) leaves {
	owners := leaves{}
	var walk func(path string, set map[string]any)
	walk = func(path string, set map[string]any) {
		if _, isMember := set["."]; isMember || len(set) == 0 {
			owners[path] = "owned"
		}
		for name, below := range set {
			if members, _ := below.(map[string]any); name != "." && !strings.HasPrefix(name, "f:deployment.kubernetes.io/") {
				walk(step(path, name), members)
			}
		}
	}
	found, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "metadata", "managedFields")
	entries, _ := found.([]any)
	for _, entry := range entries {
		content, _ := entry.(map[string]any)
		if set, hasFields := content["fieldsV1"].(map[string]any); hasFields && content["subresource"] != "status" {
			walk(fmt.Sprint(content["manager"], " ", content["operation"]), set)
		}
	}
	return owners
}
