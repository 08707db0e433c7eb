package apply

import (
	"context"

	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/undo"
)

// check makes sure, without writing, of all that the steps have not: that the server takes the change, and the records fit.
func (p *Plan) check(ctx context.Context) error {
	if p.Replaces {
		return p.checkReplacement(ctx)
	}
	if !p.checked {
		if _, err := p.tryContent(ctx, p.sent); err != nil {
			return classify(err)
		}
	}
	if err := p.planCompanions(ctx); err != nil {
		return err
	}
	return p.checkAnnotations()
}

// tryContent returns what the server would make of the object with this content.
func (p *Plan) tryContent(ctx context.Context, content map[string]any) (*unstructured.Unstructured, error) {
	if p.Ref.IsSecret() {
		p.Secrets.Learn(content)
	}
	trial := p.before
	trial.Content = content
	rendered, _ := trial.Render(p.before)
	result, err := p.patch(ctx, operationsFor(p.Live.Object, rendered), true)
	p.tried(result, err)
	return result, err
}

func (p *Plan) checkAnnotations() error {
	content, _ := p.after.Render(p.before)
	if p.config == nil {
		var err error
		if content, err = p.pendingContent(); err != nil {
			return err
		}
	}
	if validation.ValidateAnnotationsSize((&unstructured.Unstructured{Object: content}).GetAnnotations()) != nil {
		return problem.New(problem.Invalid, "the undo record does not fit: an object's annotations hold %d KiB in all; %s",
			validation.TotalAnnotationSizeLimitB>>10, offerNoUndo)
	}
	return nil
}

const offerNoUndo = "pass --no-undo to patch without keeping the earlier values"

// pendingContent returns the content of the first of two writes, which holds the owners that the second hands out.
func (p *Plan) pendingContent() (map[string]any, error) {
	wanted := p.after
	wanted.Content = p.sent
	content, owners := wanted.Render(p.before)
	foreseen := content
	if p.foreseen != nil {
		foreseen = p.foreseen.Object
	}
	pending, err := undo.PendingNote(p.Live, content, foreseen, owners)
	if err != nil {
		return nil, err
	}
	return content, unstructured.SetNestedField(content, pending, "metadata", "annotations", undo.PendingKey)
}

// classify tells a refusal of the content from trouble with the cluster.
func classify(err error) error {
	if status, answered := cluster.Status(err); answered && cluster.IsRejection(err) {
		return problem.New(problem.Invalid, "the server refuses the change: %s", describeStatus(status))
	}
	return err
}
