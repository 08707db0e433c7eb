package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/problem"
)

const offerKeepValues = "set them by hand, or pass --keep-values to give them up as they are"

// revertAll takes the request's patches off from last to first, and lists their steps in the request's order.
func (d *draft) revertAll(request Request, successors succession) {
	steps := slices.DeleteFunc(stepsFor(d.Before, request.Revert), func(step *Step) bool {
		_, isContinued := successors[step.Identity.Manager]
		return IsGroup(step.Subject) && isContinued
	})
	// An object with nothing to revert still gets its line in the report.
	if len(steps) == 0 && len(request.Apply) == 0 && len(request.Revert) > 0 {
		d.add(&Step{Subject: request.Revert[0], Reverts: true})
		return
	}
	start := *d
	revertEach := func(method dryRunMethod) {
		*d = start
		for _, step := range slices.Backward(steps) {
			d.revert(d.add(new(*step)), request, method)
		}
		slices.Reverse(d.Steps)
	}
	// One dry run serves for any number of patches. Only if the server refuses it does each need its own.
	if len(steps) > 1 {
		if revertEach(notAtAll); !d.Changes() {
			return
		}
		var err error
		if d.Write.Answer, err = d.server.DryRunContent(d.Write.Content); err == nil {
			return
		}
	}
	revertEach(byContent)
}

func (d *draft) revert(step *Step, request Request, method dryRunMethod) {
	manager := step.Identity.Manager
	step.Reverts = true
	step.Err = cmp.Or(step.Err, d.damage(manager), d.Unreadable[manager], checkRevertible(d.Plan, step), checkVersion(d.Plan, step))
	if step.Err != nil {
		return
	}
	reverted := undo.Reverted{State: d.After}
	var answer *unstructured.Unstructured
	options := undo.RevertOptions{KeepValues: request.KeepValues, Overwrite: request.Overwrite, DryRun: contentDryRun(d.server)}
	switch record := d.After.Recover(manager, d.Ref.APIVersion); {
	case record == nil && d.After.Copy(manager) != nil && !request.KeepValues:
		reverted.State = d.After.RevertCopy(manager, d.Ref.APIVersion)
	case record == nil:
		answer = d.Write.Answer
	case !request.KeepValues && len(record.Irreversible()) > 0:
		reverted = d.After.RevertKnown(record, options)
		step.Shortfall = problem.New(problem.Failed, "cannot restore %s: %s; %s", listPaths(record.Irreversible()), whyUnknown(record), offerKeepValues+flagOfRevert(step))
	case method == notAtAll:
		reverted = d.After.Revert(record, options)
	default:
		reverted, answer = revertValidly(d.server, d.After, record, options)
	}
	if step.Shortfall == nil && !request.KeepValues {
		step.Notes = append(step.Notes, handEditNotes(d.After.Record(manager), reverted.State)...)
		step.Shortfall = checkStaleCopy(d.After.Copy(manager), reverted.Content)
	}
	if forgotten := reverted.Forget(manager); len(forgotten.Untrusted) < len(reverted.Untrusted) && step.Shortfall == nil {
		reverted.State = forgotten
		step.Notes = append(step.Notes, "removes a stale copy of the undo record, which the patch did not own")
	}
	if !request.KeepValues {
		step.Shortfall = cmp.Or(d.directShortfall(step), step.Shortfall)
	}
	d.advanceReverted(step, reverted, answer)
}

// revertValidly leaves a map as it is where the server refuses one that is half undone, such as Recreate with rollingUpdate.
// It also returns the answer to its last dry run, if that has passed.
func revertValidly(server Server, state undo.State, record *undo.Record, options undo.RevertOptions) (undo.Reverted, *unstructured.Unstructured) {
	for {
		reverted := state.Revert(record, options)
		if reverted.SameAs(state) {
			return reverted, nil
		}
		answer, err := server.DryRunContent(reverted.Content)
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
			return reverted, answer
		}
	}
}

// advanceReverted is advance for a revert or a rollback, which may find nothing to do.
func (d *draft) advanceReverted(step *Step, reverted undo.Reverted, answer *unstructured.Unstructured) {
	for _, kept := range reverted.Kept {
		step.Notes = append(step.Notes, keptNote(d.Snapshot, kept))
	}
	if !reverted.SameAs(d.After) {
		d.advance(step, reverted.State, undo.ShapeOf(d.After, reverted.State), Write{Content: reverted.Content, Answer: answer})
	}
}

// handEditNotes tells a user who expects the vendor's values where a revert only goes back to a hand edit.
func handEditNotes(record *undo.Record, reverted undo.State) []string {
	if record == nil {
		return nil
	}
	paths := record.BackToHandEdits(reverted.Owners)
	if len(paths) == 0 {
		return nil
	}
	return []string{"leaves " + listPaths(paths) + " as edited by hand before the patch; for the owner's values, apply its manifest again"}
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

// withRevertRemedies adds the ways out to the server's refusal of a revert.
func withRevertRemedies(err error, after undo.State) error {
	if problem.ClassOf(err) != problem.Invalid {
		return err
	}
	var others []string
	for _, record := range after.Records {
		others = append(others, record.Name)
	}
	remedy := "pass --keep-values to give the fields up as they are"
	if len(others) > 0 {
		remedy = "if another patch depends on this one (" + strings.Join(others, ", ") + "), revert that first or with it, or else " + remedy
	}
	return fmt.Errorf("%w; %s", err, remedy)
}

// Rollback returns an object to how it was before a plan was written.
type Rollback struct {
	Written Plan
	// Landed is set when that write is known to have landed. Otherwise the object's records decide whether it did.
	Landed bool
}

// Plan has one step, whatever the number of patches that were written.
func (r Rollback) Plan(server Server, snapshot Snapshot) Plan {
	d := newDraft(server, snapshot)
	step := d.add(&Step{})
	for _, done := range r.Written.Steps {
		if done.Changed && done.Direct != nil {
			step.Notes = append(step.Notes, fmt.Sprintf("the patch %s is not rolled back: a write to the %s subresource has no undo", done.Identity.Name, done.Direct.Subresource))
		}
	}
	switch {
	case d.Live.GetUID() != r.Written.Live.GetUID():
		d.Err = problem.New(problem.Failed, "was deleted and created again")
	case r.Landed || d.Before.ShowsWrite(r.Written.Before, r.Written.After):
		d.advanceReverted(step, d.Before.RollBack(r.Written.Before, r.Written.After, contentDryRun(server)), nil)
		d.confirm()
	}
	return d.Plan
}
