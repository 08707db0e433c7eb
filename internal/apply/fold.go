package apply

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/undo"
)

// PlanApply works out, without writing, what some patches do to an object, in order.
func (e *Engine) PlanApply(ctx context.Context, resource cluster.Resource, live *unstructured.Unstructured, patches []*Patch) *Plan {
	return e.plan(ctx, resource, live, func(ctx context.Context, p *Plan) {
		for _, patch := range patches {
			p.considerReplacing(p.addStep(patch))
		}
		for _, step := range p.Steps {
			step.Err = p.fold(ctx, step)
		}
	})
}

// layer is one patch on its way onto an object.
type layer struct {
	*Plan
	step  *Step
	patch *Patch
	// now is the object with the steps before this one, base is that without this patch's earlier version, and next is the outcome.
	now, base, next undo.State
	// earlier is what the patch has on the object, and stays is what of that others have changed since.
	earlier *undo.Record
	stays   []undo.KeptField
	header  undo.Record
	trial
}

// fold adds one patch to the plan.
func (p *Plan) fold(ctx context.Context, step *Step) error {
	if len(step.Patch.Body) == 0 {
		return nil
	}
	l, err := p.layerFor(step)
	if err != nil {
		return err
	}
	if l.isInPlace() {
		l.keep(l.earlier)
		return nil
	}
	if err := l.try(ctx); err != nil {
		step.Warnings = append(step.Warnings, kinds.AddedContainers(l.patch.Body, l.now.Content)...)
		return err
	}
	step.Warnings = append(step.Warnings, kinds.AddedContainers(l.effect.Content, l.now.Content)...)
	if l.next, err = l.now.Apply(l.base, l.header, l.effect); err != nil {
		return l.errorAt("", problem.Invalid, "%w", err)
	}
	l.warnOfIdleRemovals()
	if record := l.next.Record(l.header.Manager); l.changesNothing(record) {
		l.keep(record)
		return nil
	}
	return l.adopt()
}

func (p *Plan) layerFor(step *Step) (*layer, error) {
	var err error
	if step.Identity, err = identify(p.after, step.Identity); err != nil {
		return nil, err
	}
	if err := p.damage(step.Identity.Manager); err != nil {
		return nil, err
	}
	l := &layer{Plan: p, step: step, patch: step.Patch, now: p.after, header: undo.Record{
		Name: step.Identity.Name, Manager: step.Identity.Manager, APIVersion: p.Ref.APIVersion,
		Time: time.Now().UTC().Truncate(time.Millisecond), Digest: p.digestOf(step.Patch), NoUndo: step.Patch.NoUndo,
	}}
	l.earlier = l.now.Recover(l.header.Manager, l.header.APIVersion)
	if l.earlier != nil && l.earlier.APIVersion != p.Ref.APIVersion && len(l.now.Drifted(l.earlier)) > 0 {
		return nil, l.errorAt("", problem.Invalid, "the patch was applied as %s, whose fields cannot be found in %s; revert it first",
			l.earlier.APIVersion, p.Ref.APIVersion)
	}
	return l, nil
}

func (p *Plan) digestOf(patch *Patch) string {
	digest := sha256.Sum256([]byte(p.Ref.APIVersion + fields.JSON(patch.Body)))
	return hex.EncodeToString(digest[:16])
}

// isInPlace reports whether the record alone shows that there is nothing to do.
func (l *layer) isInPlace() bool {
	return l.earlier != nil && l.earlier.Digest == l.header.Digest && !l.earlier.NeedsDryRun && !l.earlier.ValuesMissing && l.now.Intact(l.earlier)
}

// changesNothing reports the same of a patch that has been tried. A webhook's side effects are no reason to write again.
func (l *layer) changesNothing(record *undo.Record) bool {
	if record == nil || l.earlier == nil {
		return record == nil && l.earlier == nil
	}
	return !l.earlier.Lost && record.AsksTheSameAs(l.earlier) && l.now.Intact(l.earlier) && record.Holds(l.now.Content) &&
		(l.earlier.Digest == l.header.Digest || fields.Equal(l.now.Content, l.next.Content))
}

func (l *layer) keep(record *undo.Record) {
	l.step.record = record
	l.noteMutations()
}

// adopt judges the outcome and makes it the plan's. It does so even with an error, so that diff can show it.
func (l *layer) adopt() error {
	record := l.next.Record(l.header.Manager)
	l.keep(record)
	if record == nil {
		record = &l.header
	}
	l.remark(record)
	err := errors.Join(l.checkIdentity(record), l.checkLosses(record), l.checkMangling(record), l.checkConflicts(record), l.checkEarlierSteps())
	l.config, l.applier = nil, l.header.Manager
	if l.applied != nil && l.next.Owners.Equal(l.applied.Owners) && !l.next.OtherRecordsChanged(l.now, l.header.Manager) {
		l.config = l.configuration()
	}
	l.sent = l.merged
	l.advance(l.step, l.next, l.effect.Shape)
	return err
}

// advance makes a state the outcome of a step.
func (p *Plan) advance(step *Step, next undo.State, shape fields.Shape) {
	step.Changed, step.before, step.after = true, p.after.Content, next.Content
	step.Changes = p.changesBetween(step.before, step.after, shape)
	p.after = next
}

// errorAt points at a field of the patch, or with none at its start.
func (l *layer) errorAt(field string, class problem.Class, format string, args ...any) error {
	return problem.At(l.patch.Locate(field, l.merged), class, format, args...)
}
