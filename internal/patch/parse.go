package patch

import (
	"cmp"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/textedit"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamldoc"
)

// deleteValues starts the key that strategic merge uses to delete from a list of scalars.
const deleteValues = "$deleteFromPrimitiveList"

var verbs = []string{fields.VerbMerge, fields.VerbReplace, fields.VerbDelete, fields.VerbUpdate}

type parser struct {
	*yamldoc.Findings
	// verbatim keeps the parser from changing the values that it reads.
	verbatim bool
	content  content
	// isSetting reports whether an annotation steers kpatch.
	isSetting func(key string) bool
}

// Parse reads the map at root, and adds what is wrong with it to findings.
// Where the language has two spellings for one thing, it changes root's value to the one that Data has.
func Parse(root *yamldoc.Node, isSetting func(key string) bool, findings *yamldoc.Findings) *Map {
	return parser{Findings: findings, isSetting: isSetting}.mapping(root)
}

// Verbatim reads the map at root as it stands, and refuses nothing. It is for a patch of one of kubectl's types.
func Verbatim(root *yamldoc.Node) *Map { return lenient().mapping(root) }

// Of reads the Data of a node again, as an undo record has stored it. The tree has no lines.
func Of(data any) Node { return lenient().value(&yamldoc.Node{Value: data}) }

func lenient() parser { return parser{Findings: &yamldoc.Findings{}, verbatim: true} }

// IsStrategicDirective reports whether a key is a directive in a strategic merge patch.
func IsStrategicDirective(key string) bool {
	word, _, _ := strings.Cut(key, "/")
	return slices.Contains([]string{fields.Directive, "$retainKeys", "$setElementOrder", deleteValues}, word)
}

func (p parser) value(n *yamldoc.Node) Node {
	switch n.Value.(type) {
	case nil:
		return &Removal{source{at: n.At}}
	case []any:
		return p.list(n)
	case map[string]any:
		return p.orDirective(n, p.mapping(n))
	}
	scalar := &Scalar{source: source{n.At, n.Value}}
	if n.IsPlain() {
		scalar.Spelling, _ = n.Text()
	}
	if n.IsPlain() && p.content == treeInText {
		scalar.data = textedit.Exact(n.Value, scalar.Spelling)
	}
	return scalar
}

func (p parser) mapping(n *yamldoc.Node) *Map {
	isManifest := !p.verbatim && p.content == sameAsAround
	if isManifest {
		dropNullTimestamp(n)
	}
	m := &Map{source: source{n.At, n.Value}, Fields: map[string]Node{}}
	var deletions []*yamldoc.Node
	for _, member := range n.Members() {
		switch word, _, _ := strings.Cut(member.Name, "/"); {
		case member.Name == fields.Directive:
			m.Verb = p.verb(member)
		case p.verbatim:
			m.Fields[member.Name] = p.value(member)
		case word == deleteValues:
			deletions = append(deletions, member)
		default:
			p.checkKey(member)
			m.Fields[member.Name] = p.field(member)
			n.Map()[member.Name] = m.Fields[member.Name].Data()
			if p.content == treeInText && member.HasPlainKey() && textedit.NeedsSpelling(member.Name, member.Name) {
				m.plainKeys = append(m.plainKeys, member.Name)
			}
		}
	}
	for _, member := range deletions {
		p.addValueDeletions(m, member)
	}
	if isManifest && isObjectMetadata(n) {
		p.checkMetadata(n, m)
	}
	return m
}

func (p parser) verb(n *yamldoc.Node) string {
	verb, _ := n.Value.(string)
	if slices.Contains(verbs, verb) || p.verbatim {
		return verb
	}
	p.Fail(n, "must be merge, replace, delete or update%s", problem.DidYouMean(verb, verbs))
	n.Remove()
	return ""
}

// field reads the value of a map's key.
func (p parser) field(n *yamldoc.Node) Node {
	for _, word := range words {
		if word.name == n.Name {
			p.content = cmp.Or(word.argument, p.content)
		}
	}
	switch verb := n.Map()[fields.Directive]; {
	case n.IsBlank() && n.IsInBraces():
		// The key is not shown, since it may be the tail of a secret value.
		p.FailAt(n.At, n.Parent.String(), "a key between braces has nothing after it; "+
			"write null to remove the field, put a space after each colon, and quote a value that holds a comma")
	case n.IsBlank():
		p.Fail(n, `has nothing after it; write null to remove the field, give it a value ("" or {} for an empty one), or delete the line`)
	case verb == fields.VerbDelete:
		if len(n.Map()) > 1 {
			p.Fail(n.Key(fields.Directive), "would delete the whole map, so it cannot stand beside other keys; to remove single keys, set them to null")
		}
		n.Value = nil
	case verb == fields.VerbUpdate:
		p.Fail(n.Key(fields.Directive), "update is for an entry of a list, beside its name; leave it out here")
	case verb != nil && n.Map()[fields.ListKey] != nil:
		p.Fail(n.Key(fields.ListKey), `is for a list; start the entry with "- "`)
	}
	return p.value(n)
}
