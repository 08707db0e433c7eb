package randompatch

import (
	"cmp"
	"slices"
)

// withoutDefault lists scalars that no server fills in, so that $default and $regex find the same in a manifest and in a cluster.
var withoutDefault = []string{"image", "value", "memory", "team", "tier", "note", "role", "disk", "pool", "a", "c", "serviceAccountName"}

// Directives returns a patch in kpatch's own language, made of the values of other.
func (m Maker) Directives(live, other map[string]any) map[string]any {
	patch := map[string]any{}
	for _, key := range sortedKeysOf(other) {
		switch old := live[key]; {
		case key == "spec" || key == "template" || m.IntN(len(other)+2) < 2 || key == "containers" && m.oneIn(2):
			patch[key] = m.directive(key, old, other[key])
		case !isFixed(key) && key != "metadata" && key != "containers" && m.oneIn(20):
			patch[key] = nil
		case len(asList(old)) > 0 && asMap(asList(old)[0]) == nil && m.oneIn(3):
			patch["$deleteFromPrimitiveList/"+key] = []any{asList(old)[m.IntN(len(asList(old)))]}
		}
	}
	return patch
}

func (m Maker) directive(key string, live, other any) any {
	_, isText := live.(string)
	switch {
	case asMap(live) != nil && asMap(other) != nil:
		patch := m.Directives(asMap(live), asMap(other))
		if key == "nodeSelector" || key == "selector" || key == "limits" {
			patch["$patch"] = []string{"merge", "merge", "replace"}[m.IntN(3)]
		}
		return patch
	case asList(live) != nil && len(asList(other)) > 0:
		return m.directiveEntries(key, asList(live), asList(other))
	case key == "app.conf":
		return map[string]any{"$lines": []any{map[string]any{"text": "x = 2", "replaces": "^x ="}, "y = 3"}[m.IntN(2):]}
	case key == "b" && m.oneIn(2):
		return map[string]any{[]string{"$yaml", "$json"}[m.IntN(2)]: map[string]any{"size": m.IntN(9)}}
	case !slices.Contains(withoutDefault, key) || m.oneIn(3):
		return other
	case isText && key != "memory" && m.oneIn(2):
		return map[string]any{"$regex": []any{"^", "new-"}}
	}
	return map[string]any{"$default": other}
}

func (m Maker) directiveEntries(list string, live, other []any) []any {
	key := cmp.Or(map[string]string{"args": "=", "tolerations": "key", "routes": "host"}[list], keyOfEntry(live[0]))
	switch {
	case m.oneIn(8):
		return append([]any{map[string]any{"$patch": "replace"}}, other...)
	case key == "" || key == "=" && m.oneIn(2):
		return append([]any{map[string]any{"$patch": "merge"}}, other...)
	case key == "=":
		return append([]any{map[string]any{"$patch": "merge", "$key": key}, "--port", "81"}, other...)
	}
	patch := []any{}
	if keyOfEntry(live[0]) == "" || m.oneIn(4) {
		patch = append(patch, map[string]any{"$patch": "merge", "$key": key})
	}
	for _, entry := range other {
		same := slices.IndexFunc(live, func(old any) bool { return asMap(old)[key] == asMap(entry)[key] })
		if same >= 0 {
			entry = m.directiveEntry(key, asMap(live[same]), asMap(entry))
		}
		if !m.oneIn(3) {
			patch = append(patch, entry)
		}
	}
	if m.oneIn(4) {
		patch = append(patch, map[string]any{key: asMap(live[len(live)-1])[key], "$patch": "delete"})
	}
	return patch
}

func (m Maker) directiveEntry(key string, live, other map[string]any) map[string]any {
	entry := m.Directives(live, other)
	entry[key] = other[key]
	switch choice := m.IntN(4); {
	case choice == 0:
		entry["$patch"] = "update"
	case choice == 1 && key == "name":
		entry[key] = "*"
	}
	return entry
}
