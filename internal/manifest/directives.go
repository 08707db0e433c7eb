package manifest

import (
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamldoc"
)

// deleteValues starts the key that strategic merge uses to delete from a list of scalars.
const deleteValues = "$deleteFromPrimitiveList"

var verbs = []string{fields.VerbMerge, fields.VerbReplace, fields.VerbDelete, fields.VerbUpdate}

// readMap checks the directives in and beneath a map, and respells them in place as package fields reads them.
func (d *document) readMap(content map[string]any, at yamldoc.Route) {
	dropNullTimestamp(content)
	names := sortedKeys(content)
	for _, key := range names {
		if d.isData(content, at.Key(key)) {
			content[key] = d.readField(content[key], at.Key(key))
		}
	}
	for _, key := range names {
		if directive, list, _ := strings.Cut(key, "/"); directive == deleteValues {
			d.readValueDeletions(content, list, at.Key(key))
		}
	}
	if isObjectMetadata(at) {
		d.checkMetadata(content, at)
	}
}

// isData reports whether the last key of a route is a field. If it is a directive that will not do, it is refused.
func (d *document) isData(content map[string]any, at yamldoc.Route) bool {
	key := at.Up(0)
	verb, _ := content[key].(string)
	switch directive, _, _ := strings.Cut(key, "/"); {
	case key == fields.Directive:
		if !slices.Contains(verbs, verb) {
			d.refuse(at, "must be merge, replace, delete or update%s", problem.DidYouMean(verb, verbs))
			delete(content, key)
		}
	case directive == deleteValues:
	case directive == "$setElementOrder":
		d.refuse(at, "kpatch does not take this directive without --type strategic; pass that, or set the whole list in order with $patch: replace")
	case key == "$retainKeys":
		d.refuse(at, "kpatch does not take this directive without --type strategic; pass that, set the keys to remove to null, or use $patch: replace")
	case key == "" && slices.Contains(verbs, verb):
		d.refuse(at[:len(at)-1], "has an empty key; %s", yamldoc.LostDirective)
	default:
		if strings.HasPrefix(key, "$") && slices.Contains(verbs, verb) && problem.DidYouMean(key, []string{fields.Directive}) != "" {
			d.remark(at, "is sent as data (did you mean %q?)", fields.Directive)
		}
		return true
	}
	return false
}

func (d *document) readField(v any, at yamldoc.Route) any {
	switch v := v.(type) {
	case yamldoc.Blank:
		d.refuseBlank(v, at)
		return nil
	case []any:
		d.readList(v, at)
	case map[string]any:
		if v[fields.Directive] != fields.VerbDelete {
			d.checkOutsideList(v, at)
			d.readMap(v, at)
			d.checkText(v, at)
			break
		}
		if len(v) > 1 {
			d.refuse(at.Key(fields.Directive), "would delete the whole map, so it cannot stand beside other keys; to remove single keys, set them to null")
		}
		return nil
	}
	return v
}

// checkOutsideList checks the directives of a map that is not a list's entry.
func (d *document) checkOutsideList(content map[string]any, at yamldoc.Route) {
	switch word, argument := fields.ReadValueDirective(content); {
	case content[fields.Directive] == fields.VerbUpdate:
		d.refuse(at.Key(fields.Directive), "update is for an entry of a list, beside its name; leave it out here")
	case content[fields.Directive] != nil && content[fields.ListKey] != nil:
		d.refuse(at.Key(fields.ListKey), `is for a list; start the entry with "- "`)
	case word == fields.Regex && fields.Holding(argument).Entries() != nil:
		// With any other argument it may be data, which only the schema can tell.
		if _, err := fields.ReadRewrite(argument); err != nil {
			d.refuse(at, "%v", err)
		}
	}
}

func (d *document) refuseBlank(v yamldoc.Blank, at yamldoc.Route) {
	if v.InBraces {
		d.failAt(at, about(at[:len(at)-1], "a key between braces has nothing after it; "+
			"write null to remove the field, put a space after each colon, and quote a value that holds a comma"))
		return
	}
	d.refuse(at, `has nothing after it; write null to remove the field, give it a value ("" or {} for an empty one), or delete the line`)
}

func (d *document) readList(list []any, at yamldoc.Route) {
	verb := ""
	for i, entry := range list {
		switch content, isMap := entry.(map[string]any); {
		case yamldoc.IsNothing(entry):
			d.refuse(at.Entry(i), "a list entry cannot be empty or null; delete the line, or remove an entry with $patch: delete")
		case !isMap:
			d.readField(entry, at.Entry(i))
		case content[fields.Directive] == fields.VerbDelete:
			d.readDeletion(content, at.Entry(i))
		default:
			d.readMap(content, at.Entry(i))
			if given := d.readHeader(content, at.Entry(i)); given != "" {
				if verb != "" && verb != given {
					d.refuse(at.Entry(i), "a list cannot be both merged and replaced; keep one directive")
				}
				verb = given
			}
		}
	}
	if keys := fields.ReadList(list).Keys; len(keys) > 0 {
		for i, entry := range list {
			d.checkKeys(entry, keys, at.Entry(i))
		}
	}
}

// readHeader returns the verb of an element that speaks of the whole list, and "" for an entry.
func (d *document) readHeader(element map[string]any, at yamldoc.Route) string {
	header := fields.ReadList([]any{element})
	given, hasKey := element[fields.ListKey]
	names := max(len(fields.Holding(given).Entries()), 1)
	switch {
	case header.Verb == fields.VerbUpdate:
		d.refuse(at, "$patch: update does not say which entry; put it beside the entry's name")
	case !hasKey:
	case element[fields.Directive] == nil:
		d.remark(at.Key(fields.ListKey), "is sent as data; to say what identifies the list's entries, write {$patch: merge, $key: FIELD}")
	case header.Verb == "":
		d.refuse(at.Key(fields.ListKey), "needs an entry of its own, with a field's name: {$patch: merge, $key: name}")
	case len(header.Keys) != names || slices.Contains(header.Keys, "") || names > 1 && slices.Contains(header.Keys, fields.FlagKey):
		d.refuse(at.Key(fields.ListKey), `must be the name of a field, a list of such names, or "=" for strings such as --level=2`)
	}
	return header.Verb
}

// checkKeys refuses an entry that a list's $key cannot identify.
func (d *document) checkKeys(entry any, keys []string, at yamldoc.Route) {
	content, isMap := entry.(map[string]any)
	_, isText := entry.(string)
	missing := slices.IndexFunc(keys, func(key string) bool { return !fields.Holding(content).Key(key).Present })
	switch {
	case !isEntry(entry) || yamldoc.IsNothing(entry):
	case slices.Contains(keys, fields.FlagKey) && !isText:
		d.refuse(at, `under $key: "=" each entry is a string, such as --level=2; put it in quotes, or give $key the name of a field`)
	case slices.Contains(keys, fields.FlagKey) || fields.IsWildcard(entry):
	case !isMap:
		d.refuse(at, `has no fields, so $key cannot identify it; for strings such as --level=2, write $key: "="`)
	case missing >= 0:
		d.refuse(at, "has no %s, which $key names%s; add it, as null if the entry in the object has none", yamldoc.Clip(keys[missing]), misspelt(content, keys[missing]))
	}
}

// readDeletion refuses an entry that would match more than it seems to.
func (d *document) readDeletion(entry map[string]any, at yamldoc.Route) {
	before := len(d.errs)
	delete(entry, fields.Directive)
	d.readMap(entry, at)
	switch _, byValue := entry[fields.DeletedValue]; {
	case len(d.errs) > before:
	case len(entry) == 0:
		d.refuse(at, "$patch: delete does not say which entry; add fields that it has, such as its name, or set the list to null to remove it all")
	case fields.HasDirective(entry):
		d.refuse(at, "an entry to delete is matched by its fields, so it cannot hold null or another directive")
	case byValue && len(entry) > 1:
		d.refuse(at, "%s cannot stand beside other fields", fields.DeletedValue)
	}
	entry[fields.Directive] = fields.VerbDelete
}

func (d *document) readValueDeletions(content map[string]any, name string, at yamldoc.Route) {
	values, isList := content[at.Up(0)].([]any)
	delete(content, at.Up(0))
	if name == "" || !isList || slices.ContainsFunc(values, func(v any) bool { return !isScalar(v) }) {
		d.refuse(at, "takes the name of a list and plain values, such as %s/args: [--old]", deleteValues)
		return
	}
	existing, given := content[name]
	list, isList := existing.([]any)
	if given && !isList {
		d.refuse(at, "needs %s to be a list, or to be left out", yamldoc.Clip(name))
		return
	}
	for _, v := range values {
		list = append(list, map[string]any{fields.Directive: fields.VerbDelete, fields.DeletedValue: v})
		content[name] = list
	}
}

func isScalar(v any) bool {
	switch v.(type) {
	case string, bool, int64, float64:
		return true
	}
	return false
}
