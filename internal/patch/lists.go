package patch

import (
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/yamldoc"
)

func (p parser) list(n *yamldoc.Node) *List {
	l := &List{source: source{n.At, n.Value}}
	var entries []*yamldoc.Node
	for i, written := range n.Entries() {
		before := len(p.Errors)
		element := p.value(written)
		l.Elements = append(l.Elements, element)
		if !p.verbatim {
			fields.Holding(l.data).Entries()[i] = element.Data()
		}
		switch part := fields.ReadList([]any{written.Value}); {
		case len(part.Deletions) > 0:
			l.Deletions = append(l.Deletions, Unescaped(part.Deletions[0]))
			if len(p.Errors) == before {
				p.checkDeletion(written, element)
			}
		case part.Verb != "":
			p.readHeader(l, written, part)
			markSteering(element)
		default:
			p.checkEntry(written)
			l.Entries, entries = append(l.Entries, element), append(entries, written)
		}
	}
	for _, entry := range entries {
		p.checkKeys(entry, l.Keys)
	}
	return l
}

// readHeader takes in an element that speaks of the whole list.
func (p parser) readHeader(l *List, n *yamldoc.Node, header fields.ListPatch) {
	key := n.Key(fields.ListKey)
	names := max(len(key.Entries()), 1)
	switch {
	case header.Verb == fields.VerbUpdate:
		p.Fail(n, "$patch: update does not say which entry; put it beside the entry's name")
	case key.Value == nil:
	case len(header.Keys) != names || slices.Contains(header.Keys, "") || names > 1 && slices.Contains(header.Keys, fields.FlagKey):
		p.Fail(key, `must be the name of a field, a list of such names, or "=" for strings such as --level=2`)
	}
	if l.Verb != "" && l.Verb != header.Verb {
		p.Fail(n, "a list cannot be both merged and replaced; keep one directive")
	}
	l.Verb = header.Verb
	if key.Value != nil {
		l.Keys = header.Keys
	}
}

func (p parser) checkEntry(n *yamldoc.Node) {
	switch {
	case n.Value == nil:
		p.Fail(n, "a list entry cannot be empty or null; delete the line, or remove an entry with $patch: delete")
	case n.Has(fields.ListKey) && n.Has(fields.Directive):
		p.Fail(n.Key(fields.ListKey), "needs an entry of its own, with a field's name: {$patch: merge, $key: name}")
	}
}

// checkKeys refuses an entry that a list's $key cannot identify.
func (p parser) checkKeys(n *yamldoc.Node, keys []string) {
	_, isText := n.Value.(string)
	missing := slices.IndexFunc(keys, func(key string) bool { return !fields.KeyField(n.Value, key).Present })
	switch {
	case len(keys) == 0 || n.Value == nil:
	case slices.Contains(keys, fields.FlagKey) && !isText:
		p.Fail(n, `under $key: "=" each entry is a string, such as --level=2; put it in quotes, or give $key the name of a field`)
	case slices.Contains(keys, fields.FlagKey) || fields.IsWildcard(n.Value):
	case n.Map() == nil:
		p.Fail(n, `has no fields, so $key cannot identify it; for strings such as --level=2, write $key: "="`)
	case missing >= 0:
		p.Fail(n, "has no %s, which $key names%s; add it, as null if the entry in the object has none", yamldoc.Clip(keys[missing]), n.Misspelt(keys[missing]))
	}
}

// checkDeletion refuses an entry that would match more than it seems to.
func (p parser) checkDeletion(n *yamldoc.Node, deletion Node) {
	switch given := Children(deletion); {
	case len(given) == 0:
		p.Fail(n, "$patch: delete does not say which entry; add fields that it has, such as its name, or set the list to null to remove it all")
	case slices.ContainsFunc(given, func(field Node) bool { return fields.HasDirective(field.Data()) }):
		p.Fail(n, "an entry to delete is matched by its fields, so it cannot hold null or another directive")
	case n.Has(fields.DeletedValue) && len(given) > 1:
		p.Fail(n, "%s cannot stand beside other fields", fields.DeletedValue)
	}
}

// addValueDeletions moves the values of a map's $deleteFromPrimitiveList/NAME into the list that it names.
func (p parser) addValueDeletions(m *Map, n *yamldoc.Node) {
	n.Remove()
	_, name, _ := strings.Cut(n.Name, "/")
	isUnfit := func(value *yamldoc.Node) bool { _, isScalar := p.value(value).(*Scalar); return !isScalar }
	if name == "" || !n.IsList() || slices.ContainsFunc(n.Entries(), isUnfit) {
		p.Fail(n, "takes the name of a list and plain values, such as %s/args: [--old]", deleteValues)
		return
	}
	l, isList := m.Fields[name].(*List)
	if !isList && m.Fields[name] != nil {
		p.Fail(n, "needs %s to be a list, or to be left out", yamldoc.Clip(name))
		return
	}
	if !isList {
		l = &List{source: source{at: n.At}}
	}
	for _, value := range n.Entries() {
		deletion := newMap(value.At, fields.VerbDelete, map[string]Node{fields.DeletedValue: p.value(value)})
		l.Elements, l.Deletions = append(l.Elements, deletion), append(l.Deletions, deletion.Fields[fields.DeletedValue].Data())
		l.data = append(fields.Holding(l.data).Entries(), deletion.data)
		m.Fields[name], n.Parent.Map()[name] = l, l.data
	}
}
