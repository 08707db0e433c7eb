package fleet

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait"
	"kpatch.io/kpatch/internal/wait/readiness/predicate"
)

// Wait waits for objects, and writes nothing.
func Wait(ctx context.Context, env Env, request Request) Outcome {
	request.Input.Whole = true
	switch {
	case request.Local:
		return judgeLocally(ctx, env, request)
	case !request.hasPatches() && len(request.Targets) == 0:
		return Outcome{Err: problem.New(problem.Invalid, "nothing to wait for; name a target such as deploy/web, or pass -f FILE")}
	}
	j, err := readJob(ctx, env, request)
	if err != nil {
		return j.refuse(ctx, err)
	}
	clusters := findAwaited(ctx, j)
	rollOut(ctx, j, clusters, func(ctx context.Context, j job, targets []*target) bool {
		return await(ctx, j, targets, termsOfPlainWait)
	})
	return clusters.outcome(ctx, asAwaited)
}

func findAwaited(ctx context.Context, j job) clusterRuns {
	ctx, cancel := j.deadlines.bound(ctx)
	defer cancel()
	clusters := connect(j)
	found := findObjects(ctx, j, clusters, func(m find.Match) bool {
		// An object with a name and a known kind needs no polling here, since the wait itself can watch for it.
		return j.waitsForTarget(m) || awaitsCreation(j.settingsOf(m.Query.Patch)) && !errors.Is(m.Err, find.ErrMissing)
	})
	clusters.each(func(c *clusterRun) {
		matches := found[c]
		for i, m := range matches {
			matches[i] = worthAwaiting(m, j.settingsOf(m.Query.Patch))
		}
		c.collect(j, matches, Unchanged)
		c.checkEndpointsCondition(j)
		c.followSelectors(matches)
		c.Client.Each(len(c.targets), func(i int) { c.targets[i].plan = planVerification(ctx, j, c.targets[i]) })
		for _, t := range c.targets {
			if t.plan != nil {
				c.fail(t.plan.Err)
			}
		}
	})
	return clusters
}

func awaitsCreation(s manifest.Settings) bool {
	return slices.ContainsFunc(s.For, predicate.Predicate.IsCreate)
}
func awaitsDeletion(s manifest.Settings) bool {
	return slices.ContainsFunc(s.For, predicate.Predicate.IsDelete)
}

// worthAwaiting excuses an absence that the conditions expect, and leaves out the objects that are being deleted.
func worthAwaiting(m find.Match, settings manifest.Settings) find.Match {
	isStaying := func(obj *unstructured.Unstructured) bool { return obj.GetDeletionTimestamp() == nil }
	switch deletion := awaitsDeletion(settings); {
	case errors.Is(m.Err, find.ErrMissing) && (deletion || awaitsCreation(settings)):
		m.Objects, m.Err = append(m.Objects, nil), nil
	case deletion && errors.Is(m.Err, find.ErrNoMatch):
		m.Err = nil
	case !deletion && slices.ContainsFunc(m.Objects, isStaying):
		// During a rollout, a selector also matches the pods that are on their way out.
		m.Objects = where(m.Objects, isStaying)
	}
	return m
}

// planVerification returns a plan that lets the wait check those of its patches that are on the object, or nil if none is.
func planVerification(ctx context.Context, j job, t *target) *apply.Result {
	if t.live == nil {
		return nil
	}
	j.Secrets.LearnFrom(t.ref, t.live.Object)
	applied := where(t.patches(), func(patch *planner.Patch) bool { return planner.Carries(t.live, patch.Identity) })
	if len(applied) == 0 || awaitsDeletion(t.entries[0].settings) {
		return nil
	}
	return t.cluster.engine.Inspect(ctx, t.resource, t.live, applied)
}

func termsOfPlainWait(j job, t *target) (wait.Target, Action) {
	terms := termsOf(j, t, t.entries)
	terms.Endpoints.Check = len(terms.For) == 0
	return terms, ""
}

// asAwaited gives the verdict alone, and nothing for an object that has left its selection.
func asAwaited(ctx context.Context, e *entry) []*Result {
	if e.target != nil && e.target.waited != nil && e.target.waited.Left {
		return nil
	}
	r := newResult(ctx, e)
	r.addWait(e)
	return []*Result{r}
}

// judgeLocally judges the objects in the files as they stand.
func judgeLocally(ctx context.Context, env Env, request Request) Outcome {
	if !request.hasPatches() || request.narrows() || request.All {
		return Outcome{Err: problem.New(problem.Invalid, "--local judges the objects in files; pass -f FILE, and no targets, selectors or --all")}
	}
	if env.Verify != nil {
		return Outcome{Err: problem.New(problem.Invalid, "--verify checks a cluster, and --local has none; leave one of them out")}
	}
	manifests, err := readPatches(ctx, env, request)
	j := job{Env: env, Request: request}
	outcome := Outcome{Err: errors.Join(explainStop(ctx, err), context.Cause(ctx))}
	for _, m := range manifests {
		ref, settings := object.RefOf(m.Object), j.settingsOf(m)
		j.Secrets.LearnFrom(ref, m.Object.Object)
		judged := wait.Once(m.Object, settings.For, settings.FailOn, j.waitOptions())
		outcome.Results = append(outcome.Results, &Result{
			Ref: ref, At: m.At, Action: Unchanged, State: judged.Verdict.State, Message: judged.Verdict.Message,
			Notes: judged.Verdict.Notes, Diagnosis: judged.Diagnosis, Err: judged.Err,
		})
	}
	return outcome
}
