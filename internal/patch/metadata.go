package patch

import (
	"strings"

	"kpatch.io/kpatch/internal/yamldoc"
)

// isObjectMetadata reports whether a node is the metadata of the object, or of a template in it.
func isObjectMetadata(n *yamldoc.Node) bool {
	return n.Name == "metadata" && (n.Parent.Parent == nil || strings.HasSuffix(strings.ToLower(n.Parent.Name), "template"))
}

func (p parser) checkMetadata(n *yamldoc.Node, metadata *Map) {
	for _, name := range []string{"labels", "annotations"} {
		written, value := n.Key(name), valueOf(metadata.Fields[name])
		entries, isMap := value.(*Map)
		if !isMap {
			if written.Value != nil && n.Parent.Parent == nil {
				p.Fail(written, "must be a map of strings, such as {team: shop}")
			}
			continue
		}
		for _, key := range entries.Names() {
			if entry := entries.Fields[key]; p.isSetting(key) && entry.Data() != nil {
				p.Fail(written.Key(key), "steers kpatch only in the patch's own metadata.annotations; move it there")
			} else if !givesText(entry) {
				p.Fail(written.Key(key), "%s", NotText(entry))
			}
		}
	}
}

// dropNullTimestamp takes out the creationTimestamp: null that Go clients write into templates, which is no removal.
func dropNullTimestamp(parent *yamldoc.Node) {
	metadata := parent.Key("metadata")
	if stamp := metadata.Key("creationTimestamp"); metadata.Has(stamp.Name) && stamp.Value == nil && !stamp.IsBlank() {
		stamp.Remove()
		metadata.RemoveIfEmpty()
	}
}

// givesText reports whether a node suits a field that holds a string: it is one, removes it, or is a directive that makes one.
func givesText(n Node) bool {
	switch n := valueOf(n).(type) {
	case *Removal, *Directive:
		return true
	default:
		_, isText := n.Data().(string)
		return isText
	}
}

// NotText explains a node that should give a string, without showing its value.
func NotText(n Node) string {
	if m, isMap := valueOf(n).(*Map); isMap {
		for _, key := range m.Names() {
			if strings.HasPrefix(key, "$") {
				return ExplainStrayWord(key)
			}
		}
	}
	switch valueOf(n).Data().(type) {
	case bool:
		return "must be a string, but YAML reads this as a boolean; put it in quotes"
	case int64, float64:
		return "must be a string, but YAML reads this as a number; put it in quotes"
	}
	return "must be a string, not a map or list; put it in quotes, or on the next lines after |"
}
