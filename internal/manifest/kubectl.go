package manifest

import (
	"errors"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/yamldoc"
)

// Type is the language of a patch.
type Type string

// kpatch's own language, and the three of kubectl patch --type.
const (
	NativePatch    Type = ""
	StrategicPatch Type = "strategic"
	MergePatch     Type = "merge"
	JSONPatch      Type = "json"
)

// ParseType reads the value of --type.
func ParseType(text string) (Type, error) {
	if given := Type(strings.ToLower(text)); slices.Contains([]Type{StrategicPatch, MergePatch, JSONPatch}, given) {
		return given, nil
	}
	return NativePatch, errors.New("must be strategic, merge or json; leave it out for kpatch's own language")
}

// IsStrategicDirective reports whether a key is a directive in a strategic merge patch.
func IsStrategicDirective(key string) bool {
	word, _, _ := strings.Cut(key, "/")
	return slices.Contains([]string{fields.Directive, "$retainKeys", "$setElementOrder", deleteValues}, word)
}

// typeOf tells the type from how a document is written. A JSON patch needs no flag.
func (in Input) typeOf(node yamldoc.Node) Type {
	if _, hasOperations := node.Member(operationsKey); hasOperations || node.IsList() {
		return JSONPatch
	}
	return in.Type
}

// readMergeBody takes a merge patch or a strategic merge patch as kubectl does: as it stands.
func (d *document) readMergeBody() {
	if d.Type == StrategicPatch && d.Body[fields.Directive] == fields.VerbDelete {
		d.refuse(yamldoc.Keys(fields.Directive), "kpatch never deletes an object; use kubectl delete")
	}
	d.checkMergeKeys(d.Body, d.node(nil), nil)
}

// checkMergeKeys warns of the keys that do something else under this type than they seem to.
func (d *document) checkMergeKeys(v any, written yamldoc.Node, at yamldoc.Route) {
	entries := fields.Holding(v).Entries()
	for i, entry := range written.Entries() {
		// Of two equal keys the value is that of the last, so it may have fewer entries than the node.
		if i >= len(entries) {
			break
		}
		if content := mapOf(entries[i]); d.Type == StrategicPatch && content[fields.Directive] == fields.VerbReplace && len(content) > 1 {
			d.remark(at.Entry(i), "in a list that merges, $patch: replace is about the whole list, and this entry is dropped, as in kubectl; "+
				"give the directive an entry of its own, or leave --type out to replace only this entry")
		}
		d.checkMergeKeys(entries[i], entry, at.Entry(i))
	}
	word, _ := fields.ReadValueDirective(v)
	for key, node := range written.Members() {
		switch part, given := mapOf(v)[key]; {
		case !given:
		case word != "" || key == fields.ListKey || IsStrategicDirective(key) && d.Type == MergePatch:
			d.remark(at.Key(key), "is no directive under --type %s, so it is sent as data; leave --type out to use kpatch's own language", d.Type)
		case node.IsBlank() && part == nil:
			d.remark(at.Key(key), "has nothing after it, which removes the field, as in kubectl")
		default:
			d.checkMergeKeys(part, node, at.Key(key))
		}
	}
}

// allowsPlaceholders reports whether the command line's targets may take the place of those that the patches name.
func (in Input) allowsPlaceholders() bool { return in.Type != NativePatch && in.Fragments }

// markPlaceholders finds the patches that are for whatever the command line names.
// A file with patches for several objects means its names, since it cannot all be for one target.
func markPlaceholders(patches []*Patch) {
	first, isMixed := map[*yamldoc.Source]*Patch{}, map[*yamldoc.Source]bool{}
	for _, p := range patches {
		source := p.written.Source
		if first[source] == nil {
			first[source] = p
		}
		isMixed[source] = isMixed[source] || first[source].Ref != p.Ref
	}
	for _, p := range patches {
		p.RefIsPlaceholder = !isMixed[p.written.Source]
	}
}
