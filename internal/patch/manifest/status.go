package manifest

import (
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamldoc"
)

// A custom kind may have no status subresource. Its status is then a field like any other to kubectl, and only the cluster can say so.

const (
	statusRefused = "kpatch does not patch status unless you pass --subresource status, and the patch sets nothing else"
	statusIgnored = "ignored, as kpatch does not patch status without --subresource status"
)

// setStatusAside reads the status that a patch gives with no subresource, and reports whether the target's kind is to decide on it.
func (b bodyReader) setStatusAside(status *yamldoc.Node) bool {
	if !b.in.AsksAboutStatus || b.Subresource != "" || b.Type == JSONPatch || b.Ref.APIVersion != "" && kinds.IsBuiltin(b.Ref.GroupKind()) {
		return false
	}
	root := *b.root
	root.Value = map[string]any{"status": status.Value}
	part := bodyReader{new(*b.Patch), b.in, &root, &yamldoc.Findings{}}
	part.Subresource = Status
	if b.template != nil && b.template.status != nil {
		part.template = b.template.status
	}
	part.read()
	part.Warnings = part.findings.Warnings
	part.identify()
	if len(part.findings.Errors) > 0 {
		return false
	}
	b.status = part.Patch
	return true
}

// WithStatusAsField returns the patches that this one comes to on a kind with no status subresource: itself, its status, or both.
func (p *Patch) WithStatusAsField() []*Patch {
	operations := p.Operations()
	isElsewhere := func(o Operation) bool { return o.Op != "test" && !strings.HasPrefix(o.Path+"/", "/status/") }
	switch {
	case p.Subresource == "" && len(p.Outline()) > 0 && len(operations) > 0 && !slices.ContainsFunc(operations, isElsewhere):
		whole := *p
		whole.Subresource = Status
		return []*Patch{&whole}
	case p.status == nil:
		return []*Patch{p}
	case len(p.Body) == 0:
		return []*Patch{p.status}
	}
	return []*Patch{p, p.status}
}

// CheckStatus says what becomes of the patch's status on a kind that has the subresource. The warning is zero if there is none.
func (p *Patch) CheckStatus() (Warning, error) {
	switch {
	case p.status == nil:
		return Warning{}, nil
	case len(p.Body) == 0:
		return Warning{}, problem.At(p.status.LocatePath(fields.At("status"), nil), problem.Invalid, "status: %s", statusRefused)
	}
	return yamldoc.Warning{At: p.status.LocatePath(fields.At("status"), nil), Text: "status: " + statusIgnored}, nil
}
