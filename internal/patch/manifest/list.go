package manifest

import (
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/yamldoc"
)

// isList tells a list of objects from a custom kind such as AllowList.
func (d *document) isList() bool {
	if !strings.HasSuffix(d.Ref.Kind, "List") {
		return false
	}
	isCustom := strings.Contains(d.Ref.GroupKind().Group, ".") && !strings.HasSuffix(d.Ref.GroupKind().Group, ".k8s.io")
	return d.root.Has("items") || !isCustom || d.root.Key("metadata").Key("name").Value == nil && len(strayInList(d.root)) == 0
}

func (d *document) items() []*yamldoc.Node {
	items := d.root.Key("items")
	if !items.IsList() {
		d.findings.Fail(d.root, "a %s needs items, a list of patches; or write each as a document of its own", d.Ref.Kind)
		return nil
	}
	for _, n := range strayInList(d.root) {
		d.patchFindings.Fail(n, "a %s passes only apiVersion and kind on to its items; move this into each item", d.Ref.Kind)
	}
	if len(d.findings.Errors) > 0 {
		return nil
	}
	return items.Entries()
}

// strayInList finds what a list holds besides its items and what the server puts there.
func strayInList(list *yamldoc.Node) []*yamldoc.Node {
	others := func(n *yamldoc.Node, known ...string) []*yamldoc.Node {
		return slices.DeleteFunc(n.Members(), func(m *yamldoc.Node) bool { return slices.Contains(known, m.Name) })
	}
	return append(others(list, "apiVersion", "kind", "metadata", "items"),
		others(list.Key("metadata"), "name", "resourceVersion", "selfLink", "continue", "remainingItemCount")...)
}

// item starts on an item of a list. The first one carries the list's own warnings.
func (d *document) item(root *yamldoc.Node, isFirst bool) *document {
	p := &Patch{source: d.source, from: d.from}
	if kind := strings.TrimSuffix(d.Ref.Kind, "List"); kind != "" {
		p.Ref.APIVersion, p.Ref.Kind = d.Ref.APIVersion, kind
	}
	if isFirst {
		p.Warnings = d.Warnings
	}
	// Messages spell a field from the item on.
	root.Parent = nil
	return newDocument(d.in, p, root)
}
