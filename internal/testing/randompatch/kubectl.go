package randompatch

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// Entries are keyed by the first of these fields that they have. That is also how the server merges those lists.
var mergeKeys = []string{"mountPath", "containerPort", "port", "name"}

// Maker makes random patches. Some are not valid, which the programs under comparison then have to say.
type Maker struct {
	*rand.Rand
	// Strategic is set for a strategic merge patch, and not for a merge patch.
	Strategic bool
}

func (m Maker) oneIn(n int) bool { return m.IntN(n) == 0 }

// isFixed reports whether a key is one that no patch touches. A Deployment stays paused, so that its controller stays out of the comparison.
func isFixed(key string) bool {
	return slices.Contains([]string{"apiVersion", "kind", "paused", "matchLabels", "app"}, key)
}

func asMap(v any) map[string]any {
	content, _ := v.(map[string]any)
	return content
}

func asList(v any) []any {
	list, _ := v.([]any)
	return list
}

func sortedKeysOf(v any) []string { return slices.Sorted(maps.Keys(asMap(v))) }

func keyOfEntry(entry any) string {
	for _, key := range mergeKeys {
		if asMap(entry)[key] != nil {
			return key
		}
	}
	return ""
}

// fields returns part of a merge patch or a strategic merge patch, for a field that has the value live and might have other.
func (m Maker) fields(live, other any, depth int) any {
	switch other := other.(type) {
	case map[string]any:
		if live == nil && depth > 1 {
			return other
		}
		return m.keys(live, other, depth)
	case []any:
		return m.entries(asList(live), other, depth)
	}
	return other
}

// Fields returns a merge patch, or a strategic merge patch, made of the values of other.
func (m Maker) Fields(live, other map[string]any) map[string]any { return m.keys(live, other, 0) }

func (m Maker) keys(live any, other map[string]any, depth int) map[string]any {
	patch := map[string]any{}
	for _, key := range sortedKeysOf(other) {
		if key == "spec" || key == "template" || m.IntN(len(other)+2) < 2 {
			patch[key] = m.fields(asMap(live)[key], other[key], depth+1)
		}
	}
	for _, key := range slices.Concat(sortedKeysOf(live), sortedKeysOf(other)) {
		if !isFixed(key) && !slices.Contains([]string{"metadata", "spec", "template", "containers"}, key) && m.oneIn(25) {
			patch[key] = nil
		}
	}
	if m.Strategic && depth > 0 {
		m.addDirectives(patch, asMap(live))
	}
	return patch
}

func (m Maker) addDirectives(patch, live map[string]any) {
	mayLoseKeys := live["paused"] == nil && live["containers"] == nil && live["spec"] == nil && live["labels"] == nil
	switch choice := m.IntN(30); {
	case choice == 0 && mayLoseKeys:
		patch["$patch"] = []string{"replace", "delete"}[m.IntN(2)]
		return
	case choice < 3 && mayLoseKeys:
		kept := slices.DeleteFunc(sortedKeysOf(live), func(key string) bool { return !slices.Contains(mergeKeys, key) && m.oneIn(3) })
		patch["$retainKeys"] = slices.Concat(kept, sortedKeysOf(patch))
	}
	for _, name := range sortedKeysOf(live) {
		list := asList(live[name])
		_, patched := patch[name]
		switch {
		case len(list) == 0 || patched || !m.oneIn(8):
		case asMap(list[0]) == nil:
			patch["$deleteFromPrimitiveList/"+name] = []any{list[m.IntN(len(list))]}
		case keyOfEntry(list[0]) != "":
			var order []any
			for _, i := range m.Perm(len(list)) {
				order = append(order, map[string]any{keyOfEntry(list[0]): asMap(list[i])[keyOfEntry(list[0])]})
			}
			patch["$setElementOrder/"+name] = order
		}
	}
}

func (m Maker) entries(live, other []any, depth int) []any {
	patch := []any{}
	for _, i := range m.Perm(len(other)) {
		entry, key := other[i], keyOfEntry(other[i])
		same := slices.IndexFunc(live, func(old any) bool { return key != "" && asMap(old)[key] == asMap(entry)[key] })
		if m.Strategic && same >= 0 {
			entry = m.keys(live[same], asMap(entry), depth+1)
			asMap(entry)[key] = asMap(other[i])[key]
		}
		if m.Strategic && same < 0 && key != "" && m.oneIn(6) {
			// kubectl apply writes this into a new entry too, where nothing reads it.
			entry = maps.Clone(asMap(entry))
			asMap(entry)["$retainKeys"] = sortedKeysOf(entry)
		}
		if !m.oneIn(3) {
			patch = append(patch, entry)
		}
	}
	if m.Strategic && len(live) > 0 && keyOfEntry(live[0]) != "" {
		switch old := live[m.IntN(len(live))]; m.IntN(8) {
		case 0, 1:
			patch = append(patch, map[string]any{keyOfEntry(old): asMap(old)[keyOfEntry(old)], "$patch": "delete"})
		case 2:
			patch = append(patch, map[string]any{"$patch": "replace"})
		}
	}
	return patch
}

// A pointee is the value at a JSON pointer.
type pointee struct {
	parent, step string
	value        any
	inList       bool
}

func (p pointee) pointer() string { return p.parent + "/" + p.step }

func pointees(v any, at string) []pointee {
	var all []pointee
	for _, key := range sortedKeysOf(v) {
		if !isFixed(key) {
			all = append(all, pointee{at, strings.NewReplacer("~", "~0", "/", "~1").Replace(key), asMap(v)[key], false})
		}
	}
	for i, entry := range asList(v) {
		all = append(all, pointee{at, strconv.Itoa(i), entry, true})
	}
	for _, p := range all {
		all = append(all, pointees(p.value, p.pointer())...)
	}
	return all
}

// Operations returns a JSON patch made of the values of other.
func (m Maker) Operations(live, other map[string]any) []any {
	isFrame := func(p pointee) bool {
		return slices.Contains([]string{"metadata", "spec", "template"}, p.step) || p.pointer() == "/metadata/name"
	}
	there, candidates := slices.DeleteFunc(pointees(live, ""), isFrame), pointees(other, "")
	exists := map[string]bool{"": true}
	for _, p := range pointees(live, "") {
		exists[p.pointer()] = true
	}
	candidates = slices.DeleteFunc(candidates, func(p pointee) bool { return isFrame(p) || !exists[p.parent] })
	var operations []any
	for range 1 + m.IntN(3) {
		old, given := there[m.IntN(len(there))], candidates[m.IntN(len(candidates))]
		operation := map[string]any{"op": "add", "path": given.pointer(), "value": runtime.DeepCopyJSONValue(given.value)}
		switch choice := m.IntN(12); {
		case choice < 2:
			operation = map[string]any{"op": "remove", "path": old.pointer()}
		case choice == 2:
			operation = map[string]any{"op": "test", "path": old.pointer(), "value": old.value}
		case choice < 5 && old.inList:
			operation = map[string]any{"op": []string{"move", "copy"}[m.IntN(2)], "from": old.pointer(), "path": old.parent + []string{"/0", "/-"}[m.IntN(2)]}
		case choice < 8:
			operation["op"] = "replace"
		case choice < 10 && given.inList:
			operation["path"] = given.parent + "/-"
		}
		operations = append(operations, operation)
	}
	return operations
}
