package kinds

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kinds/view"
)

// IsConfiguration reports whether a kind is written first in a run, because workloads may read it.
func IsConfiguration(kind schema.GroupKind) bool {
	return IsBuiltin(kind) && !RunsPods(kind)
}

// EntryKeys names the fields that identify the entries of a list which the server treats as one value.
func EntryKeys(kind schema.GroupKind, path string) []string {
	if kind == (schema.GroupKind{Kind: "Node"}) && path == "spec.taints" {
		return []string{"effect", "key"}
	}
	return nil
}

// Irreversible names a change that the server will not let anybody take back, or is empty.
func Irreversible(kind schema.GroupKind, before, after map[string]any) string {
	from, to := view.Map(before), view.Map(after)
	switch kind.String() {
	case "ConfigMap", "Secret":
		if to.Flag("immutable") && !from.Flag("immutable") {
			return "immutable: true"
		}
	case "ClusterRole.rbac.authorization.k8s.io":
		if from.Value("aggregationRule") == nil && to.Value("aggregationRule") != nil && len(from.Children("rules")) > 0 {
			return "the loss of the role's own rules, which a controller replaces once it has an aggregationRule,"
		}
	case "Pod":
		if gainsResource(before, after) {
			return "giving a running Pod a request or limit that it lacks"
		}
	case "PersistentVolumeClaim":
		if from, to := requestedStorage(from), requestedStorage(to); to.Cmp(from) > 0 {
			return "growing a claim"
		}
	}
	setOnce := map[string][]string{
		"PersistentVolumeClaim": {"storageClassName", "volumeName"},
		"Node":                  {"providerID", "podCIDR"},
		"Pod":                   {"activeDeadlineSeconds", "tolerations", "schedulingGates"},
	}
	for _, name := range setOnce[kind.String()] {
		if !reflect.DeepEqual(from.Value("spec", name), to.Value("spec", name)) {
			return "changing spec." + name
		}
	}
	return ""
}

// Alias returns the path to a field, and to an older name of it from which the server fills it when it is empty. Both are nil if the kind has none.
func Alias(kind schema.GroupKind) (field, alias []string) {
	pod := []string{"spec", "template", "spec"}
	switch {
	case !RunsPods(kind):
		return nil, nil
	case kind.Kind == "Pod":
		pod = []string{"spec"}
	case kind.Kind == "CronJob":
		pod = append([]string{"spec", "jobTemplate"}, pod...)
	}
	return append(slices.Clone(pod), "serviceAccountName"), append(pod, "serviceAccount")
}

func requestedStorage(claim view.Map) resource.Quantity {
	// The server has validated it.
	size, _ := resource.ParseQuantity(claim.Text("spec", "resources", "requests", "storage"))
	return size
}

// AddedContainers describes each container that a patch names and an object lacks.
func AddedContainers(patch, live map[string]any) []string {
	var added []string
	for _, key := range slices.Sorted(maps.Keys(patch)) {
		if below, isMap := patch[key].(map[string]any); isMap {
			added = append(added, AddedContainers(below, view.Map(live).Child(key))...)
		}
		if slices.Contains(containerLists, key) {
			added = append(added, addedTo(key, view.Map(patch).Children(key), live)...)
		}
	}
	return added
}

func addedTo(list string, patch []view.Map, pod view.Map) []string {
	var added []string
	existing := containerNames(pod, list)
	for _, container := range patch {
		name := container.Text("name")
		if name == "" || container.Text("$patch") == "delete" || slices.Contains(existing, name) {
			continue
		}
		text := fmt.Sprintf("adds container %q to %s (existing: %s)", name, list, cmp.Or(strings.Join(existing, ", "), "none"))
		for _, other := range containerLists {
			if slices.Contains(containerNames(pod, other), name) {
				text += fmt.Sprintf("; %q is in %s, so name it there", name, other)
			}
		}
		added = append(added, text)
	}
	return added
}

var containerLists = []string{"containers", "initContainers"}

// IsContainerList reports whether a field of this name holds the containers of a pod.
func IsContainerList(name string) bool { return slices.Contains(containerLists, name) }

// ContainerNames lists the containers of a pod's spec, its init containers too.
func ContainerNames(pod view.Map) []string {
	return append(containerNames(pod, "containers"), containerNames(pod, "initContainers")...)
}

func containerNames(pod view.Map, list string) []string {
	var names []string
	for _, container := range pod.Children(list) {
		names = append(names, container.Text("name"))
	}
	return names
}

// Resembles reports whether stored is what the server would make of given by itself: with defaults filled in,
// zero values left out and quantities respelt.
func Resembles(given, stored any) bool {
	switch given := given.(type) {
	case map[string]any:
		content, _ := stored.(map[string]any)
		return !slices.ContainsFunc(slices.Collect(maps.Keys(given)), func(key string) bool { return !Resembles(given[key], content[key]) })
	case []any:
		entries, _ := stored.([]any)
		return !slices.ContainsFunc(given, func(entry any) bool {
			return !slices.ContainsFunc(entries, func(other any) bool { return Resembles(entry, other) })
		})
	}
	if given == nil || reflect.ValueOf(given).IsZero() && stored == nil || reflect.DeepEqual(given, stored) {
		return true
	}
	a, errA := resource.ParseQuantity(fmt.Sprint(given))
	b, errB := resource.ParseQuantity(fmt.Sprint(stored))
	return errA == nil && errB == nil && a.Cmp(b) == 0
}
