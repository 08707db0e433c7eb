package manifest

import (
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/yamldoc"
)

// isList tells a list of objects from a custom kind such as AllowList.
func (d *document) isList(content map[string]any) bool {
	if !strings.HasSuffix(d.Ref.Kind, "List") {
		return false
	}
	_, hasItems := content["items"]
	isCustom := strings.Contains(d.Ref.GroupKind().Group, ".") && !strings.HasSuffix(d.Ref.GroupKind().Group, ".k8s.io")
	return hasItems || !isCustom || mapOf(content["metadata"])["name"] == nil && len(strayInList(content)) == 0
}

func (d *document) items(content map[string]any) []any {
	items, ok := content["items"].([]any)
	if !ok {
		d.fail(nil, "a %s needs items, a list of patches; or write each as a document of its own", d.Ref.Kind)
		return nil
	}
	for _, at := range strayInList(content) {
		d.refuse(at, "a %s passes only apiVersion and kind on to its items; move this into each item", d.Ref.Kind)
	}
	if len(d.errs) > 0 {
		return nil
	}
	return items
}

// strayInList finds what a list holds besides its items and what the server puts there.
func strayInList(content map[string]any) []yamldoc.Route {
	var stray []yamldoc.Route
	for _, key := range sortedKeys(content) {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata", "items"}, key) {
			stray = append(stray, yamldoc.Keys(key))
		}
	}
	for _, key := range sortedKeys(mapOf(content["metadata"])) {
		if !slices.Contains([]string{"name", "resourceVersion", "selfLink", "continue", "remainingItemCount"}, key) {
			stray = append(stray, yamldoc.Keys("metadata", key))
		}
	}
	return stray
}

// item starts on an item of a list. The first one carries the list's own warnings.
func (d *document) item(i int) *document {
	p := &Patch{written: d.written, fileIdentity: d.fileIdentity, route: slices.Clone(d.route).Key("items").Entry(i)}
	if kind := strings.TrimSuffix(d.Ref.Kind, "List"); kind != "" {
		p.Ref.APIVersion, p.Ref.Kind = d.Ref.APIVersion, kind
	}
	if i == 0 {
		p.Warnings = d.Warnings
	}
	return &document{Patch: p, in: d.in, tree: d.tree}
}
