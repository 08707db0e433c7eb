package fleet

import (
	"context"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/fleet/pin"
)

// PlanApply plans the patches that were collected, and then the restarts that those plans call for. It writes nothing.
func (c *Cluster) PlanApply(ctx context.Context) {
	checkEndpointsCondition(c)
	services := surveyEndpoints(ctx, c)
	request := func(t *target) planner.Operation { return t.withPins(t.request()) }
	c.choosePins(ctx)
	c.requestRestarts(ctx)
	c.plan(ctx, request)
	c.addRestartsToWrite(ctx)
	c.plan(ctx, request)
	services.finish()
	warnOfAutoscalers(ctx, c)
	c.checkPins(ctx)
}

// PlanRevert is PlanApply for patches that are taken off. keepValues and overwrite are as in planner.Request.
func (c *Cluster) PlanRevert(ctx context.Context, keepValues, overwrite bool) {
	checkEndpointsCondition(c)
	request := func(t *target) planner.Operation {
		request := t.request()
		request.KeepValues, request.Overwrite = keepValues, overwrite
		return t.withPins(request)
	}
	c.loadPins(ctx)
	c.plan(ctx, request)
	c.addRestartsToWrite(ctx)
	c.plan(ctx, request)
	c.checkPins(ctx)
}

// Inspect looks up the patches that were collected, and then the restarts that their records name.
func (c *Cluster) Inspect(ctx context.Context) {
	inspection := func(t *target) planner.Operation {
		subjects := t.inspection(func(e *entry) bool { return e.subject != nil })
		if t.hasPins() {
			return pin.Inspection(subjects)
		}
		return subjects
	}
	c.loadPins(ctx)
	c.plan(ctx, inspection)
	eachTrigger(c.targets, func(e *entry) { e.restarts, e.notes = e.trigger.ToInspect(ctx, e.target.plan.Plan) })
	c.addRestarts()
	c.plan(ctx, inspection)
	eachTarget(c.targets, func(t *target) { t.hintAtRendered(ctx) })
}

// plan gives a plan to each target that has none. A target loses its plan when it gains an entry.
func (c *Cluster) plan(ctx context.Context, operationFor func(*target) planner.Operation) {
	unplanned := where(c.targets, func(t *target) bool { return t.plan == nil })
	eachTarget(unplanned, func(t *target) { t.plan = c.engine.Plan(ctx, t.resource, t.live, operationFor(t)) })
	warnOf(unplanned, stepWarnings)
}

// request puts a target's patches on, and in the same write takes off those whose entries stand for a revert.
func (t *target) request() planner.Request {
	var request planner.Request
	for _, e := range where(t.entries, func(e *entry) bool { return !e.isUnplanned }) {
		if e.appliesPatch() {
			request.Apply = append(request.Apply, e.patch())
		} else if e.subject != nil {
			request.Revert = append(request.Revert, e.subject)
		}
	}
	return request
}

func (t *target) inspection(keep func(*entry) bool) (subjects planner.Inspection) {
	for _, e := range where(t.entries, keep) {
		subjects = append(subjects, e.subject)
	}
	return subjects
}

// warnOf may repeat a warning, since the observer shows each only once.
func warnOf(targets []*target, textsOf func(*planner.Step) []string) {
	for _, t := range targets {
		for _, step := range t.plan.Steps {
			for _, text := range textsOf(step) {
				t.cluster.warn(t.ref, text)
			}
		}
	}
}

func stepWarnings(step *planner.Step) []string { return step.Warnings }

// stepConsequences says what a write does to others. A run that is refused does none of that.
func stepConsequences(step *planner.Step) []string { return step.Consequences }
