package manifest

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch"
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

// typeOf tells the type from how a document is written. A JSON patch needs no flag.
func (in Input) typeOf(root *yamldoc.Node) Type {
	if root.Key(operationsKey).IsWritten() || root.IsList() {
		return JSONPatch
	}
	text, _ := root.Key("metadata").Key("annotations").Key(typeKey).Text()
	annotated, _ := ParseType(text)
	return cmp.Or(in.Type, annotated)
}

// checkType only checks the annotation. typeOf has read it already, since the type says how all else is read.
func checkType(text string) error {
	_, err := ParseType(text)
	return err
}

// isLenient reports whether a key may be written twice, or with nothing after it, as kubectl allows.
func (in Input) isLenient(patchType Type) bool { return in.Whole || patchType != NativePatch }

// readMergeBody takes a merge patch or a strategic merge patch as kubectl does: as it stands.
func (b bodyReader) readMergeBody() {
	b.setTree(patch.Verbatim(b.root))
	if b.Type == StrategicPatch && b.tree.Verb == fields.VerbDelete {
		b.findings.Fail(b.root.Key(fields.Directive), "kpatch never deletes an object; use kubectl delete")
	}
	b.checkMergeKeys(b.root)
}

// checkMergeKeys warns of the keys that do something else under this type than they seem to.
func (b bodyReader) checkMergeKeys(n *yamldoc.Node) {
	for _, entry := range n.Entries() {
		if b.Type == StrategicPatch && entry.Map()[fields.Directive] == fields.VerbReplace && len(entry.Map()) > 1 {
			b.findings.Warn(entry, "in a list that merges, $patch: replace is about the whole list, and this entry is dropped, as in kubectl; "+
				"give the directive an entry of its own, or leave --type out to replace only this entry")
		}
		b.checkMergeKeys(entry)
	}
	for _, m := range n.Members() {
		switch isWord := len(n.Map()) == 1 && slices.Contains(patch.Words(), m.Name); {
		case isWord || m.Name == fields.ListKey || patch.IsStrategicDirective(m.Name) && b.Type == MergePatch:
			b.findings.Warn(m, "is no directive under --type %s, so it is sent as data; leave --type out to use kpatch's own language", b.Type)
		case b.Type == StrategicPatch && patch.IsMisspeltDirective(m):
			b.findings.FailAt(m.At, n.String(), "unknown directive %s (did you mean %q?); to write a key of this name, pass --type merge", yamldoc.Clip(m.Name), patch.NearestDirective(m.Name))
		case m.IsBlank():
			b.findings.Warn(m, "has nothing after it, which removes the field, as in kubectl")
		default:
			b.checkMergeKeys(m)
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
		source := p.source
		if first[source] == nil {
			first[source] = p
		}
		isMixed[source] = isMixed[source] || first[source].Ref != p.Ref
	}
	for _, p := range patches {
		p.RefIsPlaceholder = !isMixed[p.source]
	}
}
