package fields

import (
	"maps"
	"slices"
)

// The directives of a patch, besides null.
const (
	// Directive is the key that holds one of the three verbs, in a map or in a list entry.
	Directive   = "$patch"
	VerbMerge   = "merge"
	VerbReplace = "replace"
	VerbDelete  = "delete"
	// DeletedValue holds the value to delete from a list of scalars: {$patch: delete, $value: --old}.
	DeletedValue = "$value"
)

// HasDirective reports whether there is a null or a directive anywhere in part of a patch.
func HasDirective(patch any) bool {
	switch patch := patch.(type) {
	case map[string]any:
		for key, v := range patch {
			if key == Directive || HasDirective(v) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(patch, HasDirective)
	}
	return patch == nil
}

// Plain returns what part of a patch sets, without nulls and directives.
func Plain(patch any) any {
	switch patch := patch.(type) {
	case map[string]any:
		plain := map[string]any{}
		for key, v := range patch {
			if key != Directive && v != nil {
				plain[key] = Plain(v)
			}
		}
		return plain
	case []any:
		plain := []any{}
		for _, entry := range ReadList(patch).Entries {
			plain = append(plain, Plain(entry))
		}
		return plain
	}
	return patch
}

// ListPatch is a list in a patch, with its directives set apart.
type ListPatch struct {
	// Verb is VerbMerge, VerbReplace or empty.
	Verb    string
	Entries []any
	// Deletions holds, for each, the value or the fields that an entry must have to be deleted.
	Deletions []any
}

// ReadList sets the directives of a list apart.
func ReadList(patch []any) ListPatch {
	var list ListPatch
	for _, entry := range patch {
		content, _ := entry.(map[string]any)
		verb, _ := content[Directive].(string)
		switch v, byValue := content[DeletedValue]; {
		case verb == VerbDelete && byValue:
			list.Deletions = append(list.Deletions, v)
		case verb == VerbDelete:
			list.Deletions = append(list.Deletions, Plain(content))
		case verb != "" && len(content) == 1:
			list.Verb = verb
		default:
			list.Entries = append(list.Entries, entry)
		}
	}
	return list
}

func (l ListPatch) deletes(entry any) bool {
	return slices.ContainsFunc(l.Deletions, func(given any) bool { return holds(entry, given) })
}

func verbOf(patch any) string {
	if list, ok := patch.([]any); ok {
		return ReadList(list).Verb
	}
	verb, _ := Holding(patch).key(Directive).Value.(string)
	return verb
}

// Overlay makes a patch's change inside a value that the server treats as one: it ensures the given entries,
// removes what the patch removes, and keeps the rest in order. Doing it twice changes nothing more.
func Overlay(patch any, onto Cell, keys []string) Cell {
	if patch == nil {
		return Cell{}
	}
	if verbOf(patch) == VerbReplace {
		return Holding(Plain(patch))
	}
	var result any
	switch patch := patch.(type) {
	case map[string]any:
		result = overlayKeys(patch, onto)
	case []any:
		result = overlayEntries(ReadList(patch), onto.Entries(), keys)
	default:
		return Holding(patch)
	}
	if IsEmpty(result) && IsEmpty(onto.Value) && HasDirective(patch) {
		return onto
	}
	return Holding(result)
}

func overlayKeys(patch map[string]any, onto Cell) map[string]any {
	result := map[string]any{}
	if content, ok := onto.Value.(map[string]any); ok {
		maps.Copy(result, content)
	}
	for key, part := range patch {
		if key == Directive {
			continue
		}
		if cell := Overlay(part, onto.key(key), nil); cell.Present {
			result[key] = cell.Value
		} else {
			delete(result, key)
		}
	}
	return result
}

func overlayEntries(patch ListPatch, list []any, keys []string) []any {
	ensured, _ := Plain(patch.Entries).([]any)
	result := slices.DeleteFunc(append([]any{}, list...), func(entry any) bool {
		return patch.deletes(entry) && indexOf(ensured, entry) < 0
	})
	for _, entry := range Subtract(ensured, result) {
		if i := indexByKeys(result, entry, keys); len(keys) > 0 && i >= 0 {
			result[i] = entry
		} else {
			result = append(result, entry)
		}
	}
	return result
}

// Normalise respells what a patch ensures as the server stores it, given a value that was sent and how it came back.
// Without this, an entry to which the server adds a default would never be found again.
func Normalise(patch, sent, stored any) any {
	switch patch := patch.(type) {
	case map[string]any:
		normal := maps.Clone(patch)
		for key, part := range patch {
			if kept := Holding(stored).key(key); kept.Present {
				normal[key] = Normalise(part, Holding(sent).key(key).Value, kept.Value)
			}
		}
		return normal
	case []any:
		from, to, normal := Holding(sent).Entries(), Holding(stored).Entries(), slices.Clone(patch)
		for i, entry := range patch {
			if j := indexOf(from, Plain(entry)); j >= 0 && len(from) <= len(to) && verbOf(entry) == "" {
				normal[i] = to[j]
			}
		}
		return normal
	case nil:
		return nil
	}
	return stored
}
