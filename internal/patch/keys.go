package patch

import (
	"fmt"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamldoc"
)

const (
	// escape at the start of a key stands for one dollar sign.
	escape = "$$"
	// OperationsKey holds the operations of a JSON patch.
	OperationsKey = "$jsonPatch"
)

// commonKeys are near $patch, and other languages use them. Each is data unless it holds a verb.
var commonKeys = []string{"$path", "$match"}

// IsEscaped reports whether a key starts with $$.
func IsEscaped(key string) bool { return strings.HasPrefix(key, escape) }

// FieldName returns the name of the field that a key of a Map stands for.
func FieldName(key string) string {
	if IsEscaped(key) {
		return key[1:]
	}
	return key
}

// Unescaped returns the Data of a node with a FieldName for each key, for a part of a patch that is taken whole.
func Unescaped(data any) any { return fields.Rewritten(data, FieldName, nil) }

// checkKey refuses a key that is a directive out of its place, or that nearly spells one.
func (p parser) checkKey(n *yamldoc.Node) {
	verb, _ := n.Value.(string)
	siblings := n.Parent.Map()
	switch word, _, _ := strings.Cut(n.Name, "/"); {
	case n.Name == "" && slices.Contains(verbs, verb):
		p.Fail(n.Parent, "has an empty key; %s", yamldoc.LostDirective)
	case n.Name == "$"+fields.Directive:
		p.Fail(n, "kpatch cannot write a key named $patch as data; use --type merge, or $lines inside a string")
	case !strings.HasPrefix(n.Name, "$") || IsEscaped(n.Name):
	case word == "$setElementOrder":
		p.Fail(n, "kpatch does not take this directive without --type strategic; pass that, or set the whole list in order with $patch: replace")
	case n.Name == "$retainKeys":
		p.Fail(n, "kpatch does not take this directive without --type strategic; pass that, set the keys to remove to null, or use $patch: replace")
	case n.Name == fields.ListKey:
		if siblings[fields.Directive] == nil {
			p.Fail(n, "stands beside $patch: merge, in a list's entry of its own: {$patch: merge, $key: FIELD}; write $$key for a key of this name")
		}
	case slices.Contains(Words(), n.Name):
		if len(siblings) > 1 {
			p.FailAt(n.At, n.Parent.String(), "%s", ExplainStrayWord(n.Name))
		}
	case n.Name == OperationsKey:
		p.Fail(n, "stands at the top of a document, beside metadata; write $%s for a key of this name", OperationsKey)
	case IsMisspeltDirective(n):
		p.FailAt(n.At, n.Parent.String(), "%s", ExplainStrayWord(n.Name))
	}
}

// IsMisspeltDirective reports whether a node's key starts with $, and nearly spells a directive.
func IsMisspeltDirective(n *yamldoc.Node) bool {
	verb, _ := n.Value.(string)
	isData := slices.Contains(commonKeys, n.Name) && !slices.Contains(verbs, verb)
	return strings.HasPrefix(n.Name, "$") && !isData && !IsStrategicDirective(n.Name) && NearestDirective(n.Name) != ""
}

// NearestDirective returns the directive that a key nearly spells, or "".
func NearestDirective(key string) string {
	word, _, _ := strings.Cut(key, "/")
	known := append(Words(), fields.Directive, fields.ListKey, "$retainKeys", "$setElementOrder", deleteValues, OperationsKey)
	if i := slices.IndexFunc(known, func(other string) bool { return problem.IsNear(word, other) }); i >= 0 {
		return known[i]
	}
	// The slash itself may be what is mistyped.
	if strings.HasPrefix(key, deleteValues[:len(deleteValues)-1]) {
		return deleteValues
	}
	return ""
}

// ExplainStrayWord says what is wrong with a key that starts with $, and can be neither a Directive nor data.
func ExplainStrayWord(key string) string {
	key = yamldoc.Clip(key)
	switch near := NearestDirective(key); {
	case slices.Contains(Words(), key):
		return fmt.Sprintf("%s must be the only key of its map; move the others out, or write $%s for a key of this name", key, key)
	case near != "":
		return fmt.Sprintf("unknown directive %s (did you mean %q?); write $%s for a key of this name", key, near, key)
	}
	return "unknown directive " + key + problem.DidYouMean(key, Words()) + "; a value can be " + strings.Join(Words(), ", ")
}
