// Package apply plans what patches, reverts and rollbacks do to one object, and writes it.
// Package undo does the reasoning; this is the layer that asks the server. It never prints.
package apply

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/manifest"
	"kpatch.io/kpatch/internal/object"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/undo"
)

// Engine is what the plans of a run share.
type Engine struct {
	Client *cluster.Client
	// Secrets learns every Secret's values. When it is nil, nothing is masked.
	Secrets *object.Redactor
	// Announce says what the user must know before the next request, in case the process is killed.
	Announce func(ref object.Ref, text string)
}

// Patch is a patch with the settings that hold for it in this run.
type Patch struct {
	*manifest.Patch
	Identity                      object.Identity
	Force, ReplaceUnready, NoUndo bool
}

// Step is what one patch does to one object.
type Step struct {
	Patch *Patch
	// Identity is the patch's own, or that of the record which its name stands for.
	Identity        object.Identity
	Changed         bool
	Changes         []Change
	Conflicts       []Conflict
	Notes, Warnings []string
	// Err stops the write. Shortfall does not: it says what a revert cannot restore.
	Err, Shortfall error

	before, after map[string]any
	// record is what has to hold afterwards. It has its values even when the stored one does not.
	record *undo.Record
}

// Plan is what a run does to one object. All its steps go in one change, so there is one rollout.
type Plan struct {
	*Engine
	Resource cluster.Resource
	Ref      object.Ref
	// Live is the read that the plan rests on, and Latest the newest that was seen: after Commit, the server's answer.
	Live, Latest *unstructured.Unstructured
	Steps        []*Step
	// Err stops the write, and belongs to no one step.
	Err error
	// Replaces is set when a Job is deleted and created again.
	Replaces bool
	Outcome  Outcome

	// draft makes the steps. It runs again whenever the object has changed under the plan.
	draft         func(context.Context, *Plan)
	before, after undo.State
	// sent is the content to write, before the server's defaults and webhooks.
	sent map[string]any
	// config is set when one server-side apply by applier leads to the wanted state.
	config  *unstructured.Unstructured
	applier string
	// checked is set when a dry run has passed, and moved when one may have seen another version than Live.
	checked, moved bool
	// foreseen is the answer to the last dry run.
	foreseen   *unstructured.Unstructured
	companions companions
}

// Blocked reports whether anything stops the write.
func (p *Plan) Blocked() bool {
	return p.Err != nil || slices.ContainsFunc(p.Steps, func(s *Step) bool { return s.Err != nil })
}

// Changes reports whether the plan writes to the object.
func (p *Plan) Changes() bool {
	return slices.ContainsFunc(p.Steps, func(s *Step) bool { return s.Changed })
}

// ReleasesDeletion reports whether the plan removes the last finalizer of an object that is being deleted.
func (p *Plan) ReleasesDeletion() bool {
	_, held := fields.Lookup(p.after.Content, fields.At("metadata", "finalizers"))
	return p.Live.GetDeletionTimestamp() != nil && len(p.Live.GetFinalizers()) > 0 && !held
}

// plan drafts until the draft rests on one version of the object.
func (e *Engine) plan(ctx context.Context, resource cluster.Resource, live *unstructured.Unstructured, draft func(context.Context, *Plan)) *Plan {
	for attempt := 0; ; attempt++ {
		p := &Plan{Engine: e, Resource: resource, Ref: object.RefOf(live), Live: live, Latest: live, draft: draft}
		if p.Err = p.load(ctx); p.Err != nil {
			return p
		}
		if draft(ctx, p); p.Changes() && !p.Blocked() {
			p.Err = p.check(ctx)
		}
		if !p.moved {
			return p
		}
		if err := p.reread(ctx); err != nil {
			p.fail(err)
			return p
		}
		if p.rebase() {
			return p
		}
		if live = p.Latest; attempt > 0 && !cluster.Backoff(ctx, attempt-1) {
			p.fail(errBusy())
			return p
		}
	}
}

func errBusy() error {
	return problem.New(problem.TimedOut, "other writers kept changing the object until the time ran out; try a longer --timeout")
}

// fail replaces what the steps found, which rested on an object that is no more.
func (p *Plan) fail(err error) { p.Steps, p.Err = nil, err }

func (p *Plan) load(ctx context.Context) (err error) {
	if p.before, err = undo.Load(p.Live); err != nil {
		return problem.New(problem.Failed, "%w", err)
	}
	if p.Ref.IsSecret() {
		p.Secrets.Learn(p.Live.Object)
		err = p.readCompanions(ctx)
	}
	p.after, p.sent = p.before, p.before.Content
	return err
}

func (p *Plan) reread(ctx context.Context) error {
	fresh, err := p.Client.Get(ctx, p.Resource, p.Ref.Namespace, p.Ref.Name)
	if apierrors.IsNotFound(err) {
		return problem.New(problem.NotFound, "was deleted after it was read, and kpatch never creates an object")
	}
	if err == nil {
		p.Latest = fresh
	}
	return err
}

// rebase moves the plan to the latest read, if that differs in nothing that the plan depends on.
func (p *Plan) rebase() bool {
	if p.Latest.GetResourceVersion() == p.Live.GetResourceVersion() {
		return true
	}
	// A companion is tied to a version, and a replacement depends on the Job's status.
	if p.Latest.GetUID() != p.Live.GetUID() || p.Ref.IsSecret() || p.Replaces {
		return false
	}
	fresh, err := undo.Load(p.Latest)
	if err != nil || !fresh.SameAs(p.before) {
		return false
	}
	p.Live, p.before = p.Latest, fresh
	return true
}

// tried takes note of a dry run's answer.
func (p *Plan) tried(result *unstructured.Unstructured, err error) {
	if err == nil {
		p.checked, p.foreseen = true, result
		p.moved = p.moved || result.GetResourceVersion() != p.Live.GetResourceVersion()
		if p.Ref.IsSecret() {
			p.Secrets.Learn(result.Object)
		}
	}
	p.moved = p.moved || apierrors.IsConflict(err) || apierrors.IsInvalid(err) || apierrors.IsNotFound(err)
}

func (p *Plan) addStep(patch *Patch) *Step {
	step := &Step{Patch: patch}
	if patch != nil {
		step.Identity = patch.Identity
	}
	p.Steps = append(p.Steps, step)
	return step
}
