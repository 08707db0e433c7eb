package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/undo"
)

// PlanRevert works out, without writing, how to take some patches off an object. With keepValues only ownership goes back.
func (e *Engine) PlanRevert(ctx context.Context, resource cluster.Resource, live *unstructured.Unstructured, patches []*Patch, keepValues bool) *Plan {
	resource, live = e.asRecorded(ctx, resource, live, patches)
	plan := e.plan(ctx, resource, live, func(ctx context.Context, p *Plan) {
		p.companions.sweep = p.Ref.IsSecret()
		p.addRecordedSteps(patches)
		for _, step := range slices.Backward(p.Steps) {
			if step.Err == nil {
				step.Err = p.revert(ctx, step, keepValues)
			}
		}
		p.sent = p.after.Content
	})
	if problem.ClassOf(plan.Err) == problem.Invalid && !keepValues {
		plan.Err = fmt.Errorf("%w; %spass --keep-values to give the fields up as they are", plan.Err, plan.offerOthersFirst())
	}
	return plan
}

func (p *Plan) offerOthersFirst() string {
	var names []string
	for _, record := range p.after.Records {
		names = append(names, record.Name)
	}
	if len(names) == 0 {
		return ""
	}
	return "if another patch depends on this one (" + strings.Join(names, ", ") + "), revert that first or with it, or else "
}

// addRecordedSteps adds a step for each patch. A name with no file stands for all the patches that a run gave that name.
func (p *Plan) addRecordedSteps(patches []*Patch) {
	for _, patch := range patches {
		step := p.addStep(patch)
		if step.Identity, step.Err = identify(p.before, step.Identity); patch.Body == nil && patch.At.File == "" {
			for _, repeat := range repeats(p.before, step.Identity) {
				p.addStep(patch).Identity = repeat
			}
		}
	}
}

func (p *Plan) revert(ctx context.Context, step *Step, keepValues bool) error {
	manager := step.Identity.Manager
	if err := cmp.Or(p.damage(manager), p.companions.unreadable[manager], p.checkNamesake(step)); err != nil {
		return err
	}
	reverted := undo.Reverted{State: p.after}
	switch record := p.after.Recover(manager, p.Ref.APIVersion); {
	case record == nil:
	case !keepValues && len(record.Irreversible()) > 0:
		reverted = p.after.RevertKnown(record)
		step.Shortfall = problem.New(problem.Failed, "cannot restore %s: %s; %s", listPaths(record.Irreversible()), whyUnknown(record), offerKeepValues)
	default:
		reverted = p.revertValidly(ctx, record, keepValues)
	}
	if step.Shortfall == nil && !keepValues {
		step.Shortfall = checkStaleCopy(reverted.State, manager)
	}
	if _, stale := reverted.Untrusted[undo.AnnotationKey(manager)]; stale && step.Shortfall == nil {
		reverted.State = reverted.Forget(manager)
		step.note("removes a stale copy of the undo record, which the patch did not own")
	}
	p.conclude(step, reverted)
	return nil
}

// revertValidly leaves a map as it is where the server refuses one that is half undone: Recreate with rollingUpdate, say.
func (p *Plan) revertValidly(ctx context.Context, record *undo.Record, keepValues bool) undo.Reverted {
	var whole []fields.Path
	for {
		reverted := p.after.Revert(record, undo.RevertOptions{KeepValues: keepValues, KeepWhole: whole})
		if p.checked = false; reverted.SameAs(p.after) {
			return reverted
		}
		_, err := p.tryContent(ctx, reverted.Content)
		status, _ := cluster.Status(err)
		known := len(whole)
		for _, cause := range causesOf(status) {
			path, entangled := reverted.HalfUndoneMap(record, undo.ShapeOf(p.after).Follow(reverted.Content, cause.Field))
			if entangled && !isImmutable(cause) && !slices.Contains(whole, path) {
				whole = append(whole, path)
			}
		}
		// Any other refusal comes again, and is reported, when the plan is checked.
		if len(whole) == known {
			return reverted
		}
	}
}

// checkStaleCopy reads a record that does not count, only to name what it has brought back with it.
func checkStaleCopy(state undo.State, manager string) error {
	copied, err := undo.Decode(state.Untrusted[undo.AnnotationKey(manager)], manager)
	if err != nil {
		return nil //nolint:nilerr // What is no record says nothing.
	}
	paths := copied.StillSet(state.Content)
	if len(paths) == 0 {
		return nil
	}
	return problem.New(problem.Failed, "cannot restore %s: an old version of the patch has come back under another owner, as happens under kubectl rollout undo; %s",
		listPaths(paths), offerKeepValues)
}

const offerKeepValues = "set them by hand, or pass --keep-values to give them up as they are"

func whyUnknown(record *undo.Record) string {
	if record.NoUndo {
		return "the patch was applied with --no-undo"
	}
	if record.ValuesMissing {
		return "the companion Secret with their earlier values is gone"
	}
	return "the undo record with their earlier values was lost, as happens under kubectl replace or rollout undo"
}

func (p *Plan) conclude(step *Step, reverted undo.Reverted) {
	for _, stay := range reverted.Kept {
		step.noteStay(stay)
	}
	if !reverted.SameAs(p.after) {
		p.advance(step, reverted.State, undo.ShapeOf(p.after, reverted.State))
	}
}

// PlanRollback works out how to return an object to how it was before a plan was committed. It has one step.
func (p *Plan) PlanRollback(ctx context.Context) *Plan {
	fresh := *p
	if err := fresh.reread(ctx); err != nil {
		return &Plan{Engine: p.Engine, Resource: p.Resource, Ref: p.Ref, Err: err}
	}
	return p.plan(ctx, p.Resource, fresh.Latest, func(_ context.Context, q *Plan) {
		step := q.addStep(nil)
		switch {
		case q.Live.GetUID() != p.Live.GetUID():
			q.Err = problem.New(problem.Failed, "was deleted and created again")
		case p.Outcome == Written || q.before.ShowsWrite(p.before, p.after):
			q.conclude(step, q.before.RollBack(p.before, p.after))
			q.sent = q.after.Content
		}
	})
}

// asRecorded reads the object again in the API version that a patch was applied in, since the record's paths are that version's.
// Where that is no longer served, the version in hand has to do.
func (e *Engine) asRecorded(ctx context.Context, resource cluster.Resource, live *unstructured.Unstructured, patches []*Patch) (cluster.Resource, *unstructured.Unstructured) {
	state, err := undo.Load(live)
	i := slices.IndexFunc(state.Records, func(record *undo.Record) bool {
		return record.APIVersion != resource.APIVersion() && (len(patches) == 0 || slices.ContainsFunc(patches, func(p *Patch) bool { return standsFor(p.Identity, record.Name, record.Manager) }))
	})
	if err != nil || i < 0 {
		return resource, live
	}
	version := schema.FromAPIVersionAndKind(state.Records[i].APIVersion, resource.Kind).Version
	recorded, err := e.Client.Resolve(ctx, schema.GroupVersionKind{Group: resource.Group, Version: version, Kind: resource.Kind})
	if err != nil {
		return resource, live
	}
	converted, err := e.Client.Get(ctx, recorded, live.GetNamespace(), live.GetName())
	if err != nil || converted.GetUID() != live.GetUID() {
		return resource, live
	}
	return recorded, converted
}
