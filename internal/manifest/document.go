package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamldoc"
)

// document is a patch while it is being read.
type document struct {
	*Patch
	in *Input
	// tree is the parsed text. If it is nil, the text is parsed again when a line is needed.
	tree *yamldoc.Node
	errs []error
}

// read fills in the patch, or returns the items if the document is a list. It takes the content apart.
func (d *document) read(v any) (items []any, isList bool) {
	d.At, d.Type = d.place(nil), d.in.typeOf(d.node(nil))
	if d.isOperationList(v) && d.in.Fragments {
		v = map[string]any{operationsKey: v}
	}
	content, isMap := v.(map[string]any)
	if !isMap {
		d.refuseShape(v)
		return nil, false
	}
	d.readType(content)
	if d.isList(content) {
		return d.items(content), true
	}
	if d.in.Whole {
		d.keepObject(content)
	}
	d.readTarget(content)
	d.updateVersion()
	d.readBody(content)
	d.identify()
	slices.SortStableFunc(d.errs, func(a, b error) int { return problem.PositionOf(a).Line - problem.PositionOf(b).Line })
	return nil, false
}

func (d *document) refuseShape(v any) {
	list, _ := v.([]any)
	switch {
	case d.isOperationList(v):
		d.fail(nil, "this is a JSON patch, which names no object; give a target such as deployment/web, "+
			"or put the list under %s beside apiVersion, kind and metadata.name", operationsKey)
	case list != nil:
		d.fail(nil, "a patch is a map of fields, not a list; put --- between patches, or put them in the items of a List")
	default:
		d.fail(nil, "a patch is a map of fields, such as spec: {replicas: 3}; check for a missing space after a colon, and give a file with -f")
	}
}

// readType keeps the apiVersion and kind that an item inherits, unless it has its own.
func (d *document) readType(content map[string]any) {
	d.Ref.APIVersion = cmp.Or(d.text(content, yamldoc.Keys("apiVersion")), d.Ref.APIVersion)
	d.Ref.Kind = cmp.Or(d.text(content, yamldoc.Keys("kind")), d.Ref.Kind)
	if version, err := schema.ParseGroupVersion(d.Ref.APIVersion); err != nil || d.Ref.APIVersion != "" && version.Version == "" {
		d.fail(yamldoc.Keys("apiVersion"), "write a version or group/version, such as v1 or apps/v1")
	}
	if len(d.errs) > 0 || d.in.Fragments || d.Ref.Kind == "List" {
		return
	}
	if missing := missingType(d.Ref.APIVersion, d.Ref.Kind); missing != "" {
		d.fail(nil, "the document has no %s%s; add it, or name a target such as deployment/web", missing, misspelt(content, missing))
	}
}

func missingType(apiVersion, kind string) string {
	switch {
	case apiVersion == "" && kind == "":
		return "apiVersion and kind"
	case apiVersion == "":
		return "apiVersion"
	case kind == "":
		return "kind"
	}
	return ""
}

func misspelt(content map[string]any, wanted string) string {
	for _, key := range sortedKeys(content) {
		if key != wanted && problem.DidYouMean(key, []string{wanted}) != "" {
			return fmt.Sprintf(" (is %q misspelt?)", key)
		}
	}
	return ""
}

func (d *document) keepObject(content map[string]any) {
	d.Object = &unstructured.Unstructured{Object: runtime.DeepCopyJSON(content)}
	if d.Ref.APIVersion != "" && d.Ref.Kind != "" {
		d.Object.SetAPIVersion(d.Ref.APIVersion)
		d.Object.SetKind(d.Ref.Kind)
	}
}

func (d *document) readTarget(content map[string]any) {
	metadata := mapOf(content["metadata"])
	if metadata["name"] == "" {
		// An unset variable must not turn a patch for one object into one for every match of -l.
		d.refuse(yamldoc.Keys("metadata", "name"), "is empty; give a name, or leave the key out to use a selector")
	}
	if d.in.allowsPlaceholders() && !canBeName(metadata["name"]) {
		// A placeholder such as N/A names no object, so only the command line's target is left.
		delete(metadata, "name")
	}
	d.Ref.Name = d.pathSegment(metadata, yamldoc.Keys("metadata", "name"))
	d.Ref.Namespace = d.pathSegment(metadata, yamldoc.Keys("metadata", "namespace"))
	d.readAnnotations(mapOf(metadata["annotations"]))
	delete(content, "apiVersion")
	delete(content, "kind")
	delete(metadata, "name")
	delete(metadata, "namespace")
}

func (d *document) pathSegment(metadata map[string]any, at yamldoc.Route) string {
	text := d.text(metadata, at)
	if text != "" && !canBeName(text) {
		d.refuse(at, "%q cannot be a name in Kubernetes; give the bare name, with no / or %%", yamldoc.Clip(text))
	}
	return text
}

// canBeName reports whether a value could stand for an object in the URL of a request.
func canBeName(v any) bool {
	text, _ := v.(string)
	return text != "" && text != "." && text != ".." && !strings.ContainsAny(text, "/%")
}

// text returns the string under the route's last key, or "" if there is none.
func (d *document) text(parent map[string]any, at yamldoc.Route) string {
	switch v := parent[at.Up(0)].(type) {
	case string:
		return v
	case nil:
	case yamldoc.Blank:
		d.fail(at, "has nothing after it; give it a value, or remove the line")
	default:
		d.fail(at, "%s", notText(v))
	}
	return ""
}

func (d *document) updateVersion() {
	removal, removed := kinds.Removed(d.Ref.APIVersion, d.Ref.Kind)
	at, old := yamldoc.Keys("apiVersion"), d.Ref.APIVersion+" "+d.Ref.Kind
	switch {
	case !removed:
	case d.Type != NativePatch && d.in.Fragments:
		// As in kubectl, the patch goes to the version that the target has.
		d.warn(at, "Kubernetes no longer serves %s; using the version of the target", old)
		d.Ref.APIVersion = ""
	case removal.Successor == "":
		d.refuse(at, "Kubernetes no longer serves %s: %s", old, removal.Change)
	case removal.Change != "" && !d.in.Whole:
		d.fail(at, "Kubernetes no longer serves %s; rewrite the patch for %s, where %s", old, removal.Successor, removal.Change)
	default:
		d.warn(at, "Kubernetes no longer serves %s; using %s", old, removal.Successor)
		d.Ref.APIVersion = removal.Successor
	}
}

func mapOf(v any) map[string]any {
	content, _ := v.(map[string]any)
	return content
}

func sortedKeys(content map[string]any) []string { return slices.Sorted(maps.Keys(content)) }
