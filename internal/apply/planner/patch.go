package planner

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// task is one patch, and the object that it is to go on.
type task struct {
	Snapshot
	patch    *Patch
	identity object.Identity
	// current is the object as the plan's earlier steps leave it.
	current undo.State
	// earlier is the record of what this patch has on the object already, or nil.
	earlier *undo.Record
	// header is the new record, without its fields.
	header undo.Record
	// asked is the patch in plain terms: its body, or once it has been expanded, the fields that it came to.
	asked map[string]any
	// run holds all the patches that the plan has for the object.
	run []*Patch
	// section is set for a direct write, and names the one top-level field that it is about.
	section string
}

// proposal is what a patch would do: its trial, and the state and record that follow from it.
type proposal struct {
	trial
	next undo.State
	// record has no fields if the patch leaves nothing to record.
	record *undo.Record
	// oneShots are the fields of record that next does not keep.
	oneShots []undo.Field
}

func planPatches(server Server, plan Plan, patches []*Patch) Plan {
	plan.Replaces = slices.ContainsFunc(patches, func(patch *Patch) bool { return replacesJob(plan.Snapshot, patch) })
	plan.run = patches
	for _, patch := range patches {
		plan = recordRestart(planPatch(server, plan, patch), plan.After)
	}
	return plan
}

// planPatch returns the plan with a step for one more patch.
func planPatch(server Server, plan Plan, patch *Patch) Plan {
	step := newStep(patch)
	step.Changed, step.Warnings = replacesJob(plan.Snapshot, patch), replacementWarnings(plan.Snapshot, patch)
	if patch.isEmpty() {
		return plan.with(step)
	}
	if former := plan.formerManager(patch.Identity.Manager); former != patch.Identity.Manager {
		step.Changed, step.Notes = true, append(step.Notes, "continues the patch "+plan.Before.Record(former).Name)
	}
	t, err := newTask(plan, patch)
	step.Identity, step.Err = t.identity, err
	if err != nil {
		return plan.with(step)
	}
	if found, inPlace := findInPlace(server, t); inPlace {
		return withUnchanged(plan, withRecord(step, found, t.earlier), t)
	}

	// A record that has moved is a change even before its own step comes: a server-side apply would leave it behind, or overwrite it.
	onlyChange := !plan.Changes() && !step.Changed && len(plan.formerManagers) == 0
	tried, err := try(server, t, tryOptions{onlyChange: onlyChange, skipDryRun: plan.Replaces})
	if err != nil {
		step.Warnings, step.Err = append(step.Warnings, kinds.AddedContainers(tried.asked, t.current.Content)...), err
		return plan.with(step)
	}
	step.Warnings = slices.Concat(step.Warnings, tried.warnings, kinds.AddedContainers(tried.effect.Content, t.current.Content))
	step.Notes = append(step.Notes, tried.notes...)
	p, err := propose(tried)
	if err == nil {
		err = checkFutile(p)
	}
	if err != nil {
		step.Err = err
		return plan.with(step)
	}
	step.Warnings = append(step.Warnings, idleRemovalWarnings(p)...)
	step = withOneShots(withRecord(step, p.task, p.next.Record(t.header.Manager)), p)
	if p.changesNothing() {
		return withUnchanged(plan, step, t)
	}
	// A step that fails its checks still changes the plan, so that diff can show it.
	return plan.withChange(judge(server, step, p, plan.Steps), p.next, p.effect.Shape, p.writeAfter(plan.write))
}

// judge returns the step with all that is to be said about a proposal, and any reason to refuse it.
func judge(server Server, step Step, p proposal, earlierSteps []*Step) Step {
	conflicts := findConflicts(p)
	step.Conflicts = conflicts.fields
	// Other faults, and their remedies, would mislead while the patch may not act at all.
	if step.Err = checkIdentity(p); step.Err != nil {
		return step
	}
	step.Notes = slices.Concat(step.Notes, editNotes(p), consequenceNotes(p))
	step.Warnings = slices.Concat(step.Warnings, surpriseWarnings(p), p.review().NearMatches(), editWarnings(p), exportWarnings(p))
	step.Consequences = slices.Concat(overwriteWarnings(p), conflicts.warnings(p), sharedManagerWarnings(p))
	step.Err = errors.Join(checkPrecondition(p), checkLosses(server, p), checkMangling(p), conflicts.check(p), checkEarlierSteps(p, earlierSteps))
	return step
}

func withRecord(step Step, t task, record *undo.Record) Step {
	step.Record, step.Notes = record, append(step.Notes, mutationNotes(t, record)...)
	return step
}

func newTask(plan Plan, patch *Patch) (task, error) {
	identity, err := identify(plan.After, patch.Identity)
	t := task{Snapshot: plan.Snapshot, patch: patch, identity: identity, current: plan.After, asked: patch.Body, run: plan.run}
	if err := cmp.Or(err, plan.damage(identity.Manager)); err != nil {
		return t, err
	}
	version := plan.Ref.APIVersion
	t.header = undo.Record{
		Name: identity.Name, Manager: identity.Manager, APIVersion: version,
		Time: time.Now().UTC().Truncate(time.Millisecond), Digest: expand.Digest(patch.Patch, version), NoUndo: patch.NoUndo,
	}
	if patch.Subresource == manifest.Resize {
		t.header.Subresource = string(patch.Subresource)
	}
	if expand.DependsOnObject(patch.Patch) {
		t.header.Patch = patch.Stored()
	}
	t.earlier = t.current.Recover(identity.Manager, version)
	if t.earlier != nil && t.earlier.APIVersion != version && len(t.current.Drifted(t.earlier)) > 0 {
		return t, problem.At(patch.At, problem.Invalid,
			"the patch was applied as %s, whose fields cannot be found in %s; revert it first", t.earlier.APIVersion, version)
	}
	t.header = labelled(t)
	return t, checkSet(t)
}

// findInPlace reports whether the record shows, with no dry run, that there is nothing to do.
// A patch that depends on the object is expanded again first, since it may come to other fields today.
func findInPlace(server Server, t task) (task, bool) {
	if t.earlier == nil || t.earlier.NeedsDryRun || t.earlier.Lost || t.dropsEarlierValues() || t.patch.isOnce() || !t.current.Intact(t.earlier) {
		return t, false
	}
	isSame := !t.earlier.ValuesMissing && expand.SamePatch(t.earlier.Digest, t.header.Digest)
	if expand.DependsOnObject(t.patch.Patch) && (isSame || t.earlier.ValuesMissing) {
		// The trial that follows a failure reports it.
		today, same, _ := comesToTheSame(server, t)
		return today.task, same
	}
	return t, isSame
}

// dropsEarlierValues reports whether the patch is to keep no earlier values, while its record still has them.
func (t task) dropsEarlierValues() bool {
	return t.patch.NoUndo && t.earlier != nil && !t.earlier.NoUndo && !t.earlier.Lost
}

func propose(t trial) (proposal, error) {
	base, effect := t.current.WithoutHandEdits(t.unpatched, t.header, t.effect, t.handEdits)
	next, err := t.current.Apply(base, t.header, effect)
	if err != nil {
		return proposal{}, t.errorAt("", problem.Invalid, "%w", err)
	}
	return withoutOneShots(proposal{trial: t, next: next, record: cmp.Or(next.Record(t.header.Manager), &t.header)}), nil
}

// review is for the checks that render makes too.
func (p proposal) review() expand.Review {
	return expand.Review{Patch: p.patch.Patch, Base: p.unpatched.Content, Live: p.current.Content, After: p.next.Content, Intent: p.effect.Intent}
}

// changesNothing reports whether the patch is in place after all. A webhook's side effects are no reason to write again.
func (p proposal) changesNothing() bool {
	if len(p.oneShots) > 0 {
		return p.asksNothingNew()
	}
	if len(p.record.Fields) == 0 || p.earlier == nil {
		return len(p.record.Fields) == 0 && p.earlier == nil
	}
	recordStays := !p.earlier.Lost && !p.dropsEarlierValues() && p.record.AsksTheSameAs(p.earlier)
	return recordStays && p.current.Intact(p.earlier) && p.record.Holds(p.current.Content) &&
		(p.earlier.Digest == p.header.Digest || fields.Equal(p.current.Content, p.next.Content))
}

// writeAfter returns the write that leads to the proposed state, given the one that leads to the current state.
func (p proposal) writeAfter(previous write) write {
	w := write{content: p.sent, dryRunResult: previous.dryRunResult}
	if p.dryRunResult != nil {
		w.dryRunResult = withoutOwners(p.dryRunResult)
	}
	if p.applied != nil && p.next.Owners.Equal(p.applied.Owners) && !p.next.OtherRecordsChanged(p.current, p.header.Manager) {
		w.config, w.applier = configuration(p.task), p.header.Manager
	}
	return w
}
