package manifest

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamldoc"
)

// bodyReader reads what is left of a document once its header and settings are gone.
type bodyReader struct {
	*Patch
	in       *Input
	root     *yamldoc.Node
	findings *yamldoc.Findings
}

func (b bodyReader) read() {
	if b.in.ForStream && b.root.Map()[fields.Directive] == fields.VerbDelete {
		// As in kustomize, whatever else the patch says goes with the object.
		b.Drops, b.Body = true, map[string]any{fields.Directive: fields.VerbDelete}
		return
	}
	b.Subresource = cmp.Or(b.in.Subresource, b.Subresource)
	status, metadata := b.root.Key("status"), b.root.Key("metadata")
	hadStatus := b.Subresource != Status && !fields.IsEmpty(status.Value)
	exported := b.dropServerFields(metadata)
	if b.Type == NativePatch {
		b.checkWholeObject(metadata)
	}
	b.checkKeys(b.root)
	metadata.Key("annotations").RemoveIfEmpty()
	metadata.RemoveIfEmpty()
	switch b.Type {
	case JSONPatch:
		b.readOperations()
	case NativePatch:
		b.setTree(patch.Parse(b.root, isSetting, b.findings))
		if b.Ref.IsSecret() {
			b.encodeSecret(b.findings)
		}
	default:
		b.readMergeBody()
	}
	b.checkSubresource()
	switch {
	case hadStatus && !exported && b.setStatusAside(status):
	case hadStatus && len(b.Body) == 0 && !exported:
		b.findings.Fail(status, statusRefused)
	case hadStatus && !exported:
		b.findings.Warn(status, statusIgnored)
	case len(b.Body) == 0:
		b.findings.Warn(b.root, "the patch sets no field, so it changes nothing")
	}
}

// dropServerFields removes the fields that only the server sets. It reports whether the document is the output of kubectl get.
func (b bodyReader) dropServerFields(metadata *yamldoc.Node) (exported bool) {
	if b.Subresource != Status {
		b.root.Key("status").Remove()
	}
	exported = metadata.Key("uid").Value != nil || metadata.Key("creationTimestamp").Value != nil
	for _, field := range metadata.Members() {
		if object.IsServerMetadata(field.Name) {
			field.Remove()
		}
	}
	for _, annotation := range metadata.Key("annotations").Members() {
		if key := annotation.Name; key == object.LastApplied || object.IsControllerAnnotation(key) || strings.HasPrefix(key, object.UndoPrefix) {
			annotation.Remove()
			if !exported {
				b.findings.Warn(annotation, "ignored, as it is bookkeeping that a patch cannot change")
			}
		}
	}
	return exported
}

// checkWholeObject refuses to remove or replace the object itself, or its metadata.
func (b bodyReader) checkWholeObject(metadata *yamldoc.Node) {
	refuse := func(n *yamldoc.Node, reason string) {
		b.findings.Fail(n, "%s", reason)
		n.Remove()
	}
	if b.root.Has(fields.Directive) {
		refuse(b.root.Key(fields.Directive), "kpatch never deletes or replaces a whole object; put the directive inside the field that it is for")
	}
	if metadata.Has(fields.Directive) {
		refuse(metadata.Key(fields.Directive), "metadata cannot be changed as a whole; put the directive inside labels or annotations")
	}
	if b.root.Has("metadata") && metadata.Map() == nil && !metadata.IsBlank() {
		refuse(metadata, "must be a map, such as metadata: {name: web}")
	}
}

// checkKeys refuses the keys that are a slip in any type of patch, at any depth.
func (b bodyReader) checkKeys(n *yamldoc.Node) {
	switch {
	case strings.HasPrefix(n.Name, "\u00a0") && n.HasPlainKey():
		b.findings.FailAt(n.At, "", "%s", yamldoc.NoBreakIndentation)
	case n.Value != nil && hasMisspeltPrefix(n.Name):
		b.findings.Fail(n, "nearly starts with %s, so it would be written to the object and steer nothing; correct its spelling", ownPrefix)
	}
	for _, child := range append(n.Members(), n.Entries()...) {
		b.checkKeys(child)
	}
}

// hasMisspeltPrefix reports whether a key starts with kpatch.io/ but for one slip. The bare domain is a name like any other.
func hasMisspeltPrefix(key string) bool {
	if len(key) <= len(ownPrefix) || strings.HasPrefix(key, ownPrefix) {
		return false
	}
	return slices.ContainsFunc([]int{-1, 0, 1}, func(more int) bool { return problem.IsNear(key[:len(ownPrefix)+more], ownPrefix) })
}

// As returns the patch as it applies to a kind, which a fragment learns only from its target.
func (p *Patch) As(kind schema.GroupKind) (*Patch, error) {
	if kind != (schema.GroupKind{Kind: "Secret"}) || p.tree == nil || p.encoded || p.Type != NativePatch {
		return p, nil
	}
	secret, findings := *p, yamldoc.Findings{}
	secret.encodeSecret(&findings)
	if len(findings.Errors) > 0 && p.Object == nil {
		return nil, errors.Join(findings.Errors...)
	}
	if p.template != nil && p.template.tree != nil && !p.template.encoded {
		secret.template = new(*p.template)
		secret.template.encodeSecret(&yamldoc.Findings{})
		secret.template.identify()
	}
	secret.identify()
	return &secret, nil
}

func (p *Patch) encodeSecret(findings *yamldoc.Findings) {
	p.setTree(p.tree.AsSecret(findings))
	p.encoded = true
}
