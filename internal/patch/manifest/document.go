package manifest

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamldoc"
)

// document reads the header and the settings of one patch, and hands the rest to a bodyReader.
type document struct {
	*Patch
	in   *Input
	root *yamldoc.Node
	// findings takes what is wrong with any document, and patchFindings what is wrong only in a patch.
	// They are one list, except under Input.Whole, where patchFindings is thrown away.
	findings, patchFindings *yamldoc.Findings
}

func newDocument(in *Input, p *Patch, root *yamldoc.Node) *document {
	p.At, p.Type, p.original = root.At, in.typeOf(root), p
	d := &document{Patch: p, in: in, root: root, findings: &yamldoc.Findings{Warnings: p.Warnings}}
	d.patchFindings = d.findings
	if in.Whole {
		d.patchFindings = &yamldoc.Findings{}
	}
	return d
}

// read fills in the patch, or returns the items if the document is a list. It takes the root's value apart.
func (d *document) read() (items []*yamldoc.Node, isList bool) {
	if d.root.Map() == nil && (!d.isOperationList() || !d.in.Fragments) {
		d.refuseShape()
		return nil, false
	}
	d.readType()
	if d.isList() {
		return d.items(), true
	}
	if d.in.Whole {
		d.keepObject()
	}
	d.readTarget()
	bodyReader{d.Patch, d.in, d.root, d.patchFindings}.read()
	d.identify()
	d.Warnings = d.findings.Warnings
	slices.SortStableFunc(d.findings.Errors, func(a, b error) int { return problem.PositionOf(a).Line - problem.PositionOf(b).Line })
	return nil, false
}

func (d *document) refuseShape() {
	switch {
	case d.isOperationList():
		d.findings.Fail(d.root, "this is a JSON patch, which names no object; give a target such as deployment/web, "+
			"or put the list under %s beside apiVersion, kind and metadata.name", operationsKey)
	case d.root.IsList():
		d.findings.Fail(d.root, "a patch is a map of fields, not a list; put --- between patches, or put them in the items of a List")
	default:
		d.findings.Fail(d.root, "a patch is a map of fields, such as spec: {replicas: 3}; check for a missing space after a colon, and give a file with -f")
	}
}

func (d *document) keepObject() {
	d.Object = &unstructured.Unstructured{Object: runtime.DeepCopyJSON(d.root.Map())}
	if d.Ref.APIVersion != "" && d.Ref.Kind != "" {
		d.Object.SetAPIVersion(d.Ref.APIVersion)
		d.Object.SetKind(d.Ref.Kind)
	}
}

func mapOf(v any) map[string]any {
	content, _ := v.(map[string]any)
	return content
}

func invalid(at problem.Position, format string, args ...any) error {
	return problem.At(at, problem.Invalid, format, args...)
}
