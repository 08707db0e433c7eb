package apply

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/undo"
)

// Outcome says whether a plan's change reached the object.
type Outcome int

// The outcomes.
const (
	NotWritten Outcome = iota
	// Unconfirmed is a write that was sent, with no answer to say whether it landed.
	Unconfirmed
	Written
)

// Resending is free this often, and then backs off.
const promptAttempts = 4

// Commit writes the plan. If the object has changed meanwhile, the plan is made again, and may end with errors or with nothing to do.
func (p *Plan) Commit(ctx context.Context) {
	if err := p.commit(ctx); err != nil {
		if p.Err = classify(err); p.Outcome == Unconfirmed {
			p.Err = fmt.Errorf("the write may or may not have landed, and running the command again settles it: %w", p.Err)
		}
	}
	p.dropCompanions(ctx)
}

func (p *Plan) commit(ctx context.Context) error {
	for attempt := 0; !p.Blocked(); attempt++ {
		stale, err := p.attempt(ctx, attempt)
		if !stale {
			return err
		}
		if err := p.reread(ctx); err != nil {
			if problem.ClassOf(err) == problem.NotFound {
				p.Outcome = NotWritten
			}
			return err
		}
		// A retry finds its own write in the way when the first answer was lost.
		if p.hasLanded() {
			return p.finish(ctx, nil)
		}
		if p.Outcome = NotWritten; attempt >= promptAttempts && !cluster.Backoff(ctx, attempt-promptAttempts) {
			return errBusy()
		}
		if !p.rebase() {
			p.replan(ctx)
		}
	}
	return nil
}

func (p *Plan) replan(ctx context.Context) {
	p.dropCompanions(ctx)
	*p = *p.plan(ctx, p.Resource, p.Latest, p.draft)
}

// attempt reports stale when the object is no longer the one that the plan rests on.
func (p *Plan) attempt(ctx context.Context, attempt int) (stale bool, err error) {
	if p.before.Pending {
		if err := p.settle(ctx); err != nil || !p.Changes() {
			return false, err
		}
		if !p.rebase() {
			return true, nil
		}
	}
	if !p.Changes() {
		return false, nil
	}
	if p.Replaces {
		return p.replace(ctx)
	}
	if err := p.createCompanions(ctx); err != nil {
		return false, err
	}
	guard := p.guardFor(p.Live, attempt)
	p.Outcome = Unconfirmed
	written, err := p.write(ctx, guard)
	if err == nil {
		p.Latest = written
		return false, p.finish(ctx, written)
	}
	if !guard.refused(err) && isRefusal(err) {
		p.Outcome = NotWritten
	}
	return guard.refused(err), err
}

// isRefusal reports whether the server has said for certain that it did not write.
func isRefusal(err error) bool {
	status, answered := cluster.Status(err)
	return answered && (status.Code < 500 || cluster.IsRejection(err))
}

func (p *Plan) write(ctx context.Context, guard guard) (*unstructured.Unstructured, error) {
	if record := p.after.Record(p.applier); p.config != nil && record != nil && !guard.byContent {
		config := p.config.DeepCopy()
		config.SetResourceVersion(p.Live.GetResourceVersion())
		if err := unstructured.SetNestedField(config.Object, record.Annotation(), "metadata", "annotations", undo.AnnotationKey(p.applier)); err != nil {
			return nil, err
		}
		return p.Client.Apply(ctx, p.Resource, config, cluster.WriteOptions{Manager: p.applier})
	}
	content, err := p.pendingContent()
	if err != nil {
		return nil, err
	}
	operations := operationsFor(p.Live.Object, content)
	if len(p.Live.GetManagedFields()) == 0 {
		tracking, err := undo.FirstManagedFields(p.Ref.APIVersion)
		if err != nil {
			return nil, err
		}
		operations = append(operations, cluster.Operation{Op: "add", Path: "/metadata/managedFields", Value: tracking})
	}
	return p.patch(ctx, guard.around(operations...), false)
}

// hasLanded reports whether the latest read has every record as the plan's write leaves it.
func (p *Plan) hasLanded() bool {
	latest, err := undo.Load(p.Latest)
	return err == nil && p.Outcome == Unconfirmed && p.Latest.GetUID() == p.Live.GetUID() && latest.ShowsWrite(p.before, p.after)
}

// finish follows a write that has landed. answer is the object as that write left it, if known.
func (p *Plan) finish(ctx context.Context, answer *unstructured.Unstructured) error {
	p.Outcome = Written
	if err := p.settle(ctx); p.ReleasesDeletion() {
		p.Steps[0].note("was being deleted, and has no finalizer left to hold it")
		return nil
	} else if err != nil {
		return fmt.Errorf("the values are written, but their owners are not; run the command again to finish: %w", err)
	}
	if answer == nil {
		return nil
	}
	return p.amend(ctx, undo.ContentOf(answer))
}
