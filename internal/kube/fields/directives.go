package fields

import (
	"fmt"
	"maps"
	"slices"
)

// The directives, besides null, of a patch that has been evaluated. Undo records store edits in this form.
// Those that stand for a value, such as $regex, belong to package patch, and Schema.Merge and Overlay never meet one.
const (
	// Directive is the key that holds one of the verbs, in a map or in a list entry.
	Directive   = "$patch"
	VerbMerge   = "merge"
	VerbReplace = "replace"
	VerbDelete  = "delete"
	// VerbUpdate changes a list entry, and never adds it.
	VerbUpdate = "update"
	// DeletedValue holds the value to delete from a list of scalars: {$patch: delete, $value: --old}.
	DeletedValue = "$value"
	// ListKey stands beside VerbMerge in a list, and says what identifies an entry: {$patch: merge, $key: name}.
	ListKey = "$key"
	// FlagKey is the ListKey of strings such as --level=2, which are identified by the text before their first =.
	FlagKey = "="
	// Wildcard is the name of a list entry that stands for every entry.
	Wildcard = "*"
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
	Verb string
	// Keys is the value of ListKey, sorted.
	Keys    []string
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
		case verb == VerbMerge && len(content) == 2 && content[ListKey] != nil:
			list.Verb, list.Keys = verb, readKeys(content[ListKey])
		default:
			list.Entries = append(list.Entries, entry)
		}
	}
	return list
}

func readKeys(given any) []string {
	names, isList := given.([]any)
	if !isList {
		names = []any{given}
	}
	var keys []string
	for _, name := range names {
		if text, isText := name.(string); isText {
			keys = append(keys, text)
		}
	}
	slices.Sort(keys)
	return keys
}

// List is the reverse of ReadList.
func (l ListPatch) List() []any {
	list := []any{}
	if l.Verb != "" {
		header := map[string]any{Directive: l.Verb}
		for _, key := range l.Keys {
			header[ListKey] = append(Holding(header[ListKey]).Entries(), key)
		}
		list = append(list, header)
	}
	for _, given := range l.Deletions {
		deletion := map[string]any{DeletedValue: given}
		if content, isMap := given.(map[string]any); isMap {
			deletion = maps.Clone(content)
		}
		deletion[Directive] = VerbDelete
		list = append(list, deletion)
	}
	return append(list, l.Entries...)
}

// Deletes reports whether the patch deletes an entry. Under FlagKey, a bare --level deletes --level=2 too.
func (l ListPatch) Deletes(entry any) bool {
	flag, isFlag := flagOf(entry, l.Keys)
	return slices.ContainsFunc(l.Deletions, func(given any) bool { return hasFields(entry, given) || isFlag && given == flag })
}

// Deleted returns, for each of the Deletions, the entries of a list that it matches.
func (l ListPatch) Deleted(list []any) [][]any {
	if len(l.Deletions) == 0 {
		return nil
	}
	near, places := l.DeletionsNear(), PlacesByIdentity(l.Deletions, nil)
	deleted := make([][]any, len(l.Deletions))
	for _, entry := range list {
		for id := range PlacesByIdentity(near(entry).Deletions, nil) {
			for _, i := range places[id] {
				if (ListPatch{Keys: l.Keys, Deletions: l.Deletions[i : i+1]}).Deletes(entry) {
					deleted[i] = append(deleted[i], entry)
				}
			}
		}
	}
	return deleted
}

// DeletionsNear returns a function that narrows the patch to the deletions which match an entry, or would but for their quotes.
// With it, many deletions from a long list take linear time.
func (l ListPatch) DeletionsNear() func(entry any) ListPatch {
	// Deletions that name the same fields have one shape, and most patches have only one.
	shapes, byText := map[string]any{}, map[string][]any{}
	for _, given := range l.Deletions {
		shapes[JSON(Rewritten(given, nil, func(any) any { return nil }))] = given
		text := textOf(given, given)
		byText[text] = append(byText[text], given)
	}
	return func(entry any) ListPatch {
		near := ListPatch{Keys: l.Keys}
		if flag, isFlag := flagOf(entry, l.Keys); isFlag {
			near.Deletions = slices.Clone(byText[flag])
		}
		for _, shape := range shapes {
			near.Deletions = append(near.Deletions, byText[textOf(entry, shape)]...)
		}
		return near
	}
}

// textOf spells those fields of a value that shape has, so that a scalar reads the same with quotes and without.
func textOf(v, shape any) string {
	wanted, isMap := shape.(map[string]any)
	content, alsoMap := v.(map[string]any)
	if !isMap || !alsoMap {
		return fmt.Sprint(v)
	}
	parts := map[string]string{}
	for key, below := range wanted {
		parts[key] = textOf(content[key], below)
	}
	return JSON(parts)
}

// IsWildcard reports whether an entry of a patch is named "*".
func IsWildcard(entry any) bool { return NameOf(entry) == Wildcard }

// VerbOf returns the verb of a map or list in a patch, or "".
func VerbOf(patch any) string {
	if list, ok := patch.([]any); ok {
		return ReadList(list).Verb
	}
	verb, _ := Holding(patch).Key(Directive).Value.(string)
	return verb
}
