package manifest

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/patch"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamldoc"
)

// A document's header is what says which object the patch is for: its apiVersion, kind, name, namespace and resourceVersion.

// readType keeps the apiVersion and kind that an item inherits, unless it has its own.
func (d *document) readType() {
	d.Ref.APIVersion = cmp.Or(d.text(d.root.Key("apiVersion")), d.Ref.APIVersion)
	d.Ref.Kind = cmp.Or(d.text(d.root.Key("kind")), d.Ref.Kind)
	if version, err := schema.ParseGroupVersion(d.Ref.APIVersion); err != nil || d.Ref.APIVersion != "" && version.Version == "" {
		d.findings.Fail(d.root.Key("apiVersion"), "write a version or group/version, such as v1 or apps/v1")
	}
	if len(d.findings.Errors) > 0 || d.in.Fragments || d.Ref.Kind == "List" {
		return
	}
	if missing := missingType(d.Ref.APIVersion, d.Ref.Kind); missing != "" {
		d.findings.Fail(d.root, "the document has no %s%s; add it, or name a target such as deployment/web", missing, d.root.Misspelt(missing))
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

// readTarget takes the header and the settings out of the document.
func (d *document) readTarget() {
	metadata := d.root.Key("metadata")
	name, namespace := metadata.Key("name"), metadata.Key("namespace")
	if name.Value == "" {
		// An unset variable must not turn a patch for one object into one for every match of -l.
		d.patchFindings.Fail(name, "is empty; give a name, or leave the key out to use a selector")
	}
	// A placeholder such as N/A names no object, so only the command line's target is left.
	if !d.in.allowsPlaceholders() || canBeName(name.Value) {
		d.Ref.Name = d.pathSegment(name)
	}
	d.Ref.Namespace = d.pathSegment(namespace)
	d.readAnnotations(metadata.Key("annotations"))
	d.readVersion(metadata)
	d.updateVersion()
	d.headerLines = map[string]problem.Position{}
	for _, n := range []*yamldoc.Node{d.root.Key("apiVersion"), d.root.Key("kind"), name, namespace, metadata.Key("resourceVersion")} {
		d.headerLines[n.Name] = n.At
		n.Remove()
	}
}

func (d *document) pathSegment(n *yamldoc.Node) string {
	text := d.text(n)
	if text != "" && !canBeName(text) {
		d.patchFindings.Fail(n, "%q cannot be a name in Kubernetes; give the bare name, with no / or %%", yamldoc.Clip(text))
	}
	return text
}

// canBeName reports whether a value could stand for an object in the URL of a request.
func canBeName(v any) bool {
	text, _ := v.(string)
	return text != "" && text != "." && text != ".." && !strings.ContainsAny(text, "/%")
}

// text returns the string at a node, or "" if there is none.
func (d *document) text(n *yamldoc.Node) string {
	text, isText := n.Value.(string)
	switch {
	case n.IsBlank() && !d.in.isLenient(d.Type):
		d.findings.Fail(n, "has nothing after it; give it a value, or remove the line")
	case !isText && n.Value != nil:
		d.findings.Fail(n, "%s", patch.NotText(patch.Of(n.Value)))
	}
	return text
}

// readVersion tells a precondition from what kubectl get prints, which has the uid too.
func (d *document) readVersion(metadata *yamldoc.Node) {
	version, _ := metadata.Key("resourceVersion").Text()
	if metadata.Key("uid").Value == nil {
		d.ResourceVersion = version
	} else {
		d.ExportedVersion = version
	}
}

func (d *document) updateVersion() {
	removal, removed := kinds.Removed(d.Ref.APIVersion, d.Ref.Kind)
	at, old := d.root.Key("apiVersion"), d.Ref.APIVersion+" "+d.Ref.Kind
	switch {
	case !removed:
	case d.Type != NativePatch && d.in.Fragments:
		// As in kubectl, the patch goes to the version that the target has.
		d.findings.Warn(at, "Kubernetes no longer serves %s; using the version of the target", old)
		d.Ref.APIVersion = ""
	case removal.Successor == "":
		d.patchFindings.Fail(at, "Kubernetes no longer serves %s: %s", old, removal.Change)
	case removal.Change != "" && !d.in.Whole:
		d.findings.Fail(at, "Kubernetes no longer serves %s; rewrite the patch for %s, where %s", old, removal.Successor, removal.Change)
	default:
		d.findings.Warn(at, "Kubernetes no longer serves %s; using %s", old, removal.Successor)
		d.Ref.APIVersion = removal.Successor
	}
}
