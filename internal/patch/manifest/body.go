package manifest

import (
	"cmp"
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamldoc"
)

// readBody reads what is left of a document once its header and settings are gone.
func (d *document) readBody() {
	if d.in.ForStream && d.root.Map()[fields.Directive] == fields.VerbDelete {
		// As in kustomize, whatever else the patch says goes with the object.
		d.Drops, d.Body = true, map[string]any{fields.Directive: fields.VerbDelete}
		return
	}
	d.Subresource = cmp.Or(d.in.Subresource, d.Subresource)
	status, metadata := d.root.Key("status"), d.root.Key("metadata")
	hadStatus := d.Subresource != Status && !fields.IsEmpty(status.Value)
	exported := d.dropServerFields(metadata)
	if d.Type == NativePatch {
		d.checkFrame(metadata)
	}
	d.checkNearSettings(metadata.Key("annotations"))
	metadata.Key("annotations").RemoveIfEmpty()
	metadata.RemoveIfEmpty()
	switch d.Type {
	case JSONPatch:
		d.readOperations()
	case NativePatch:
		d.setTree(patch.Parse(d.root, isSetting, d.asPatch))
		if d.Ref.IsSecret() {
			d.encodeSecret(d.asPatch)
		}
	default:
		d.readMergeBody()
	}
	d.checkSubresource()
	switch {
	case hadStatus && !exported && d.setStatusAside(status):
	case hadStatus && len(d.Body) == 0 && !exported:
		d.asPatch.Fail(status, statusRefused)
	case hadStatus && !exported:
		d.asPatch.Warn(status, statusIgnored)
	case len(d.Body) == 0:
		d.asPatch.Warn(d.root, "the patch sets no field, so it changes nothing")
	}
}

// dropServerFields reports whether the document came from a server, in which case nobody meant to set them.
func (d *document) dropServerFields(metadata *yamldoc.Node) (exported bool) {
	if d.Subresource != Status {
		d.root.Key("status").Remove()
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
				d.asPatch.Warn(annotation, "ignored, as it is bookkeeping that a patch cannot change")
			}
		}
	}
	return exported
}

// checkFrame refuses to remove or replace the object itself, or its metadata.
func (d *document) checkFrame(metadata *yamldoc.Node) {
	refuse := func(n *yamldoc.Node, reason string) {
		d.asPatch.Fail(n, "%s", reason)
		n.Remove()
	}
	if d.root.Has(fields.Directive) {
		refuse(d.root.Key(fields.Directive), "kpatch never deletes or replaces a whole object; put the directive inside the field that it is for")
	}
	if metadata.Has(fields.Directive) {
		refuse(metadata.Key(fields.Directive), "metadata cannot be changed as a whole; put the directive inside labels or annotations")
	}
	if d.root.Has("metadata") && metadata.Map() == nil && !metadata.IsBlank() {
		refuse(metadata, "must be a map, such as metadata: {name: web}")
	}
}

// checkNearSettings refuses an annotation that nearly starts with kpatch.io/. It would be written to the object, and steer nothing.
func (d *document) checkNearSettings(annotations *yamldoc.Node) {
	for _, n := range annotations.Members() {
		for size := len(ownPrefix) - 1; size <= min(len(ownPrefix)+1, len(n.Name)); size++ {
			if n.Value != nil && problem.IsNear(n.Name[:size], ownPrefix) {
				d.asPatch.Fail(n, "nearly starts with %s, so it would be written to the object and steer nothing; correct its spelling", ownPrefix)
			}
		}
	}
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
	secret.identify()
	return &secret, nil
}

func (p *Patch) encodeSecret(findings *yamldoc.Findings) {
	p.setTree(p.tree.AsSecret(findings))
	p.encoded = true
}
