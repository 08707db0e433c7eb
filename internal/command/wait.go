package command

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/wait"
	"kpatch.io/kpatch/internal/wait/readiness/predicate"
)

// WaitOptions are the arguments and flags of wait.
type WaitOptions struct {
	Input
	fleet.Rollout
	WaitForTarget bool
	// Local judges the objects in the files as they stand.
	Local bool
}

// Wait waits for objects, and writes nothing.
func Wait(ctx context.Context, env fleet.Env, o WaitOptions) fleet.Outcome {
	o.Patches.Whole, o.needs = true, manifest.TargetAndSettings
	switch {
	case o.Local:
		return judgeLocally(ctx, env, o)
	case !o.hasPatches() && len(o.Targets) == 0:
		return invalid("nothing to wait for; name a target such as deploy/web, or pass -f FILE")
	}
	job, err := o.read(ctx, env)
	if err != nil {
		return fleet.Refuse(ctx, env, job, err)
	}
	job.Rollout = o.Rollout
	run := fleet.Connect(env, job)
	run.ListPodsEarly(ctx)
	run.Find(ctx, func(m find.Match) bool {
		// An object with a name and a known kind needs no polling here, since the wait itself can watch for it.
		return o.WaitForTarget && isRequired(m) || awaitsCreation(job.SettingsOf(m.Query.Patch)) && !errors.Is(m.Err, find.ErrMissing)
	})
	run.Each(ctx, func(ctx context.Context, c *fleet.Cluster) {
		for i, m := range c.Matches {
			c.Matches[i] = worthAwaiting(m, job.SettingsOf(m.Query.Patch))
		}
		c.Collect(fleet.Unchanged)
		c.PlanWait(ctx)
	})
	return run.Wait(ctx)
}

func awaitsCreation(s manifest.Settings) bool {
	return slices.ContainsFunc(s.For, predicate.Predicate.IsCreate)
}

// worthAwaiting excuses an absence that the conditions expect, and leaves out the objects that are being deleted.
func worthAwaiting(m find.Match, settings manifest.Settings) find.Match {
	staying := slices.DeleteFunc(slices.Clone(m.Objects), func(obj *unstructured.Unstructured) bool { return obj.GetDeletionTimestamp() != nil })
	switch deletion := slices.ContainsFunc(settings.For, predicate.Predicate.IsDelete); {
	case errors.Is(m.Err, find.ErrMissing) && (deletion || awaitsCreation(settings)):
		m.Objects, m.Err = append(m.Objects, nil), nil
	case deletion && errors.Is(m.Err, find.ErrNoMatch):
		m.Err = nil
	case !deletion && len(staying) > 0:
		// During a rollout, a selector also matches the pods that are on their way out.
		m.Objects = staying
	}
	return m
}

func judgeLocally(ctx context.Context, env fleet.Env, o WaitOptions) fleet.Outcome {
	if !o.hasPatches() || o.narrows() || o.All {
		return invalid("--local judges the objects in files; pass -f FILE, and no targets, selectors or --all")
	}
	if env.Verify != nil {
		return invalid("--verify checks a cluster, and --local has none; leave one of them out")
	}
	env.Stages = nil
	versions, err := o.readPatches(ctx, env)
	outcome := fleet.Outcome{Err: errors.Join(fleet.ExplainStop(ctx, err), context.Cause(ctx))}
	for _, m := range slices.Concat(versions...) {
		if m.IsElsewhere {
			outcome.Results = append(outcome.Results, &fleet.Result{Ref: m.Ref, At: m.At, Action: fleet.Skipped, Notes: []string{"skipped: " + m.WhyElsewhere()}})
			continue
		}
		ref, settings := object.RefOf(m.Object), o.Flags.Over(m.Settings)
		env.Secrets.LearnFrom(ref, m.Object.Object)
		judged := wait.Once(m.Object, settings.For, settings.FailOn, o.Wait)
		outcome.Results = append(outcome.Results, &fleet.Result{
			Ref: ref, At: m.At, Action: fleet.Unchanged, State: judged.Verdict.State, Message: judged.Verdict.Message,
			Notes: judged.Verdict.Notes, Diagnosis: judged.Diagnosis, Err: judged.Err,
		})
	}
	return outcome
}
