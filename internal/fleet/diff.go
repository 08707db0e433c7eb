package fleet

import (
	"context"
	"errors"
	"slices"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/problem"
)

// ConnectToDiff is Connect for a run that ends in Diff. Its user may lack the permissions to write, to read Secrets, and to read the policies of pins.
func ConnectToDiff(env Env, job Job) *Run {
	r := Connect(env, job)
	for _, c := range r.clusters {
		c.engine.MayPredict = true
		c.pins.MayTrustMarks = true
	}
	return r
}

// Diff returns each object before and after its plan, even if another has an error.
func (r *Run) Diff(ctx context.Context) Outcome {
	isUnchecked := false
	for _, c := range r.clusters {
		isUnchecked = c.excuseDeniedWrites() || isUnchecked || c.pins.TrustsMarks() || slices.ContainsFunc(c.targets, func(t *target) bool { return t.plan.Unchecked })
		c.dropUnreadMembers()
	}
	outcome := r.preview(ctx, withVersions(func(result *Result, e *entry, step *planner.Step) {
		result.IsRestart = e.restart != nil
		asDiffed(result, e, step)
	}))
	for _, result := range outcome.Results {
		// What cannot be compared may differ, so it must not pass for no change.
		isUnread := result.excuseUnreadSecret()
		isUnchecked, outcome.Differs = isUnchecked || isUnread, outcome.Differs || isUnread || result.Action.Changes()
	}
	outcome.Unchecked = isUnchecked
	if outcome.Class() <= problem.Differs {
		r.warnOfConsequences()
	}
	return outcome
}

// excuseDeniedWrites takes back the errors of dry runs that the user may not make, on inventories and policies. It reports whether there were any.
func (c *Cluster) excuseDeniedWrites() bool {
	errs := problem.Split(errors.Join(c.errs...))
	c.errs = where(errs, func(err error) bool { return !cluster.IsWriteDenied(err) })
	return len(c.errs) < len(errs)
}

// dropUnreadMembers leaves one entry for a Secret that cannot be read, and that is both in the input and in the set's inventory.
func (c *Cluster) dropUnreadMembers() {
	inInput := map[targetKey]bool{}
	c.entries = where(c.entries, func(e *entry) bool {
		if !cluster.IsSecretDenied(e.err) {
			return true
		}
		isMembers := planner.IsGroup(e.subject)
		inInput[keyOf(e.ref)] = inInput[keyOf(e.ref)] || !isMembers
		return !isMembers || !inInput[keyOf(e.ref)]
	})
}

// excuseUnreadSecret skips a result whose one fault is that its Secret, or the one with its earlier values, may not be read. It reports whether it has.
func (r *Result) excuseUnreadSecret() bool {
	if r.Err == nil || slices.ContainsFunc(problem.Split(r.Err), func(err error) bool { return !cluster.IsSecretDenied(err) }) {
		return false
	}
	note := "not compared: you may not read this Secret, so it may or may not change"
	if !r.IsSecret() {
		note = "not compared: the patch would be edited or reverted, and its earlier values are in a Secret that you may not read"
	}
	r.Action, r.Err, r.Notes = Skipped, nil, append(r.Notes, note)
	return true
}
