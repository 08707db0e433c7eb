package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/problem"
)

const offerKeepValues = "set them by hand, or pass --keep-values to give them up as they are"

// planReverts takes the request's patches off from last to first, and lists their steps in the request's order.
func planReverts(server Server, plan Plan, request Request, successors succession) Plan {
	steps := slices.DeleteFunc(stepsFor(plan.Before, request.Revert), func(step Step) bool {
		_, isContinued := successors[step.Identity.Manager]
		return IsGroup(step.Subject) && isContinued
	})
	// An object with nothing to revert still gets its line in the report.
	if len(steps) == 0 && len(request.Apply) == 0 && len(request.Revert) > 0 {
		return plan.with(Step{Subject: request.Revert[0], Reverts: true})
	}
	revertAll := func(revert reverter) Plan {
		reverted := plan
		for _, step := range slices.Backward(steps) {
			reverted = planRevert(server, revert, reverted, step, request)
		}
		slices.Reverse(reverted.Steps)
		return reverted
	}
	// One dry run serves for any number of patches. Only if the server refuses it does each need its own.
	if len(steps) > 1 {
		together := revertAll(revertUntried)
		if !together.Changes() {
			return together
		}
		if result, err := server.DryRunContent(together.write.content); err == nil {
			together.write.dryRunResult = result
			return together
		}
	}
	return revertAll(func(state undo.State, record *undo.Record, options undo.RevertOptions) (undo.Reverted, write) {
		return revertValidly(server, state, record, options)
	})
}

// A reverter takes one patch off an object, and says how to write that.
type reverter func(undo.State, *undo.Record, undo.RevertOptions) (undo.Reverted, write)

func revertUntried(state undo.State, record *undo.Record, options undo.RevertOptions) (undo.Reverted, write) {
	reverted := state.Revert(record, options)
	return reverted, write{content: reverted.Content}
}

func planRevert(server Server, revert reverter, plan Plan, step Step, request Request) Plan {
	manager := step.Identity.Manager
	step.Reverts = true
	step.Err = cmp.Or(step.Err, plan.damage(manager), plan.Unreadable[manager], checkRevertible(plan, step), checkVersion(plan, step))
	if step.Err != nil {
		return plan.with(step)
	}
	reverted, w := undo.Reverted{State: plan.After}, plan.write
	options := undo.RevertOptions{KeepValues: request.KeepValues, Overwrite: request.Overwrite, DryRun: contentDryRun(server)}
	switch record := plan.After.Recover(manager, plan.Ref.APIVersion); {
	case record == nil && plan.After.Copy(manager) != nil && !request.KeepValues:
		reverted.State = plan.After.RevertCopy(manager, plan.Ref.APIVersion)
		w = write{content: reverted.Content}
	case record == nil:
	case !request.KeepValues && len(record.Irreversible()) > 0:
		reverted = plan.After.RevertKnown(record, options)
		w = write{content: reverted.Content}
		step.Shortfall = problem.New(problem.Failed, "cannot restore %s: %s; %s", listPaths(record.Irreversible()), whyUnknown(record), offerKeepValues+flagOfRevert(step))
	default:
		reverted, w = revert(plan.After, record, options)
	}
	if step.Shortfall == nil && !request.KeepValues {
		step.Shortfall = checkStaleCopy(plan.After.Copy(manager), reverted.Content)
	}
	if forgotten := reverted.Forget(manager); len(forgotten.Untrusted) < len(reverted.Untrusted) && step.Shortfall == nil {
		reverted.State = forgotten
		step.Notes = append(step.Notes, "removes a stale copy of the undo record, which the patch did not own")
	}
	return withReverted(plan, step, reverted, w)
}

// revertValidly leaves a map as it is where the server refuses one that is half undone, such as Recreate with rollingUpdate.
func revertValidly(server Server, state undo.State, record *undo.Record, options undo.RevertOptions) (undo.Reverted, write) {
	for {
		reverted := state.Revert(record, options)
		if reverted.SameAs(state) {
			return reverted, write{content: reverted.Content}
		}
		result, err := server.DryRunContent(reverted.Content)
		status, _ := refusalIn(err)
		known := len(options.KeepWhole)
		for _, cause := range causesOf(status) {
			path, isHalfUndone := reverted.HalfUndoneMap(record, undo.ShapeOf(state).Follow(reverted.Content, cause.Field))
			if isHalfUndone && !isImmutable(cause) && !slices.Contains(options.KeepWhole, path) {
				options.KeepWhole = append(options.KeepWhole, path)
			}
		}
		// Any other refusal comes again, and is reported, when the whole plan is confirmed.
		if len(options.KeepWhole) == known {
			return reverted, write{content: reverted.Content, dryRunResult: result}
		}
	}
}

// withReverted returns the plan with the step of a revert or rollback.
func withReverted(plan Plan, step Step, reverted undo.Reverted, w write) Plan {
	for _, kept := range reverted.Kept {
		step.Notes = append(step.Notes, keptNote(plan.display(), kept))
	}
	if reverted.SameAs(plan.After) {
		return plan.with(step)
	}
	return plan.withChange(step, reverted.State, undo.ShapeOf(plan.After, reverted.State), w)
}

// checkStaleCopy names the patched values that have come back with a copy of the record, and that the revert leaves.
func checkStaleCopy(copied *undo.Record, content map[string]any) error {
	if copied == nil {
		return nil
	}
	if copied.ValuesMissing {
		return problem.New(problem.Failed, "cannot restore %s: %s; %s", listPaths(copied.Goals()), whyUnknown(copied), offerKeepValues)
	}
	paths := copied.StillSet(content)
	if len(paths) == 0 {
		return nil
	}
	return problem.New(problem.Failed, "cannot restore %s: an old version of the patch has come back under another owner, as happens under kubectl rollout undo; %s",
		listPaths(paths), offerKeepValues)
}

func whyUnknown(record *undo.Record) string {
	if record.NoUndo {
		return "the patch was applied with --no-undo"
	}
	if record.ValuesMissing {
		return "the Secret " + record.Companion + " with their earlier values is gone, or is not this object's"
	}
	return "the undo record with their earlier values was lost, as happens under kubectl replace or rollout undo"
}

// offerRevertRemedies adds the ways out to the server's refusal of a revert.
func offerRevertRemedies(plan Plan, request Request) Plan {
	if len(request.Revert) == 0 || request.KeepValues || problem.ClassOf(plan.Err) != problem.Invalid {
		return plan
	}
	var others []string
	for _, record := range plan.After.Records {
		others = append(others, record.Name)
	}
	remedy := "pass --keep-values to give the fields up as they are"
	if len(others) > 0 {
		remedy = "if another patch depends on this one (" + strings.Join(others, ", ") + "), revert that first or with it, or else " + remedy
	}
	plan.Err = fmt.Errorf("%w; %s", plan.Err, remedy)
	return plan
}
