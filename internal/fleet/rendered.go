package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// This file judges patches by the live values alone. One that went through render has no record to judge it by.

const renderedHint = "has the patch's values, but no record of it, which apply would add; if the patch went through kpatch render, check it with kpatch status --rendered"

// A comparison is what evaluating a patch against a live object would change.
type comparison struct {
	differs bool
	paths   []fields.Path
	// mayBeDefaults is set when the differences could all be the server's own defaults and spellings.
	mayBeDefaults bool
}

// compare evaluates a patch as render does, with the object's content as the manifest.
func compare(in expand.Input) (comparison, error) {
	content := undo.ContentOf(in.Object)
	in.Base, in.Live, in.InStream = content, content, true
	result, err := expand.Expand(in)
	if err != nil {
		return comparison{}, err
	}
	wanted := runtime.DeepCopyJSON(result.Content)
	in.Schema.FillKeys(wanted)
	// The shape only decides how closely the paths point, so a part of it will do.
	livePaths, _ := in.Schema.Paths(content)
	differences, _ := fields.Diff(content, wanted, fields.Shape{}.Learn(slices.Concat(livePaths, result.Set)...), nil)
	var paths []fields.Path
	for _, d := range differences {
		isQuantity := slices.Contains([]string{"limits", "requests"}, d.Path.Parent().Name())
		switch {
		case isQuantity && d.Before.Present && d.After.Present && kinds.Resembles(d.After.Value, d.Before.Value):
			fields.Put(wanted, d.Path, d.Before.Value)
		case (d.IsValue() || d.Path.IsEntry()) && (len(paths) == 0 || !d.Path.Within(paths[len(paths)-1])):
			paths = append(paths, d.Path)
		}
	}
	if len(result.Renames) > 0 {
		return comparison{differs: true, paths: append(paths, slices.Sorted(maps.Keys(result.Renames))...)}, nil
	}
	differs := !fields.Equal(wanted, content)
	return comparison{differs: differs, paths: paths, mayBeDefaults: differs && kinds.Resembles(wanted, content)}, nil
}

// compareWithLive compares a patch with its target, by the cluster's schema.
func compareWithLive(ctx context.Context, t *target, patch *planner.Patch) (comparison, error) {
	discovery := t.cluster.connection.Client.Discovery
	in := expand.Input{Patch: patch.Patch, Object: t.live, Selected: patch.Selected}
	in.Schema.KeysOf = func(path fields.Path) []string { return kinds.EntryKeys(t.ref.GroupKind(), path.String()) }
	var err error
	if in.Schema.ParseableType, err = discovery.Schema(ctx, t.resource); err != nil {
		return comparison{}, err
	}
	if patch.Subresource == manifest.Scale {
		replicas, err := discovery.ReplicasPath(ctx, t.resource)
		if err != nil || replicas == nil {
			return comparison{}, cmp.Or(err, problem.At(patch.At, problem.Invalid, "this kind has no scale subresource; patch the field that holds its replicas"))
		}
		in.Patch = patch.ScalingAt(replicas)
	}
	return compare(in)
}

// CompareValues is Inspect for patches that went through render. A patch is in place if evaluating it again would change no value.
func (c *Cluster) CompareValues(ctx context.Context) {
	eachTarget(c.targets, func(t *target) {
		if t.live != nil {
			c.run.env.Secrets.LearnFrom(t.ref, t.live.Object)
		}
		for _, e := range t.entries {
			switch {
			case e.source.Drops && t.live != nil:
				e.values, e.notes = &comparison{differs: true}, []string{"exists, and the patch drops it"}
			case e.source.Subresource == manifest.Status:
				e.absence = "render leaves the status subresource alone"
			case e.source.Drops || len(e.source.Body) == 0:
				e.values = &comparison{}
			default:
				e.values, e.err = e.compareAsStored(ctx)
			}
		}
	})
}

// compareAsStored has a dry run tell the server's own doing from a real difference, where the values alone cannot.
func (e *entry) compareAsStored(ctx context.Context) (*comparison, error) {
	t, patch := e.target, *e.patch()
	values, err := compareWithLive(ctx, t, &patch)
	if err != nil {
		return nil, err
	}
	if !values.mayBeDefaults {
		return &values, nil
	}
	patch.Force, patch.TakeOver, patch.NoUndo = true, true, true
	switch plan := t.cluster.engine.Plan(ctx, t.resource, t.live, planner.Request{Apply: []*planner.Patch{&patch}}); {
	case plan.Blocked():
		e.notes = []string{"the difference may be only a default or a spelling of the server's, and the dry run that would tell has failed; kpatch diff --force shows why"}
	case len(plan.Steps[0].Changes) == 0:
		return &comparison{}, nil
	}
	return &values, nil
}

// ValueStandings is the outcome of CompareValues.
func (r *Run) ValueStandings(ctx context.Context) Outcome {
	return withDifferences(r.outcome(ctx, func(ctx context.Context, e *entry) []*Result {
		result := newResult(ctx, e)
		if e.values == nil {
			return []*Result{result}
		}
		// No manager stands for a patch that was rendered.
		result.Action, result.Standing, result.FieldManager, result.Notes = Unchanged, InPlace, "", e.notes
		if e.values.differs {
			// Owners that cannot be read leave the fields with nobody to name.
			owners, _ := fields.OwnersIn(e.target.live)
			result.Standing = Drifted
			for _, path := range e.values.paths {
				result.addDrift(path, owners.Within(path).Managers(), func(string) string { return "" })
			}
		}
		return []*Result{result}
	}))
}

// hintAtRendered notes each patch that a target lacks, and whose values it has all the same.
func (t *target) hintAtRendered(ctx context.Context) {
	for _, e := range where(t.entries, func(e *entry) bool { return e.patch() != nil && e.restart == nil && len(e.source.Body) > 0 }) {
		patch, content := e.patch(), t.plan.Before.Content
		isLacking := slices.ContainsFunc(e.steps(), func(step *planner.Step) bool { return step.Err == nil && !step.Pinned && !step.Presence.Carried })
		// Most patches that are lacking plainly differ, and then cost no request for a schema.
		if !isLacking || patch.Subresource == manifest.Status || expand.IsPlain(patch.Patch, content) && !kinds.Resembles(patch.Body, content) {
			continue
		}
		if values, err := compareWithLive(ctx, t, patch); err == nil && !values.differs {
			e.notes = append(e.notes, renderedHint)
		}
	}
}

// asDiffed adds the same hint where a patch would bring only its record.
func asDiffed(r *Result, e *entry, step *planner.Step) {
	asPlanned(r, e, step)
	if r.Action == Patched && len(step.Changes) == 0 && !step.Pinned && e.restart == nil && !marks.Carries(e.target.plan.Live, step.Identity) {
		r.Notes = append(r.Notes, renderedHint)
	}
}
