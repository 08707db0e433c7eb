package planner

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/expand"
)

// applyAll adds a step for each patch, in order.
func (d *draft) applyAll(patches []*Patch) {
	for _, patch := range patches {
		d.Replaces = d.Replaces || replacesJob(d.Snapshot, patch)
		if !patch.isEmpty() {
			d.run.Insert(managerOf(d.After, patch))
		}
	}
	for _, patch := range patches {
		before, step := d.After, d.add(newStep(patch))
		step.Changed, step.Warnings = replacesJob(d.Snapshot, patch), replacementWarnings(d.Snapshot, patch)
		if !patch.isEmpty() {
			step.Err = d.apply(step)
			d.recordRestart(step, before)
		}
	}
	checkAgreement(d.Steps)
	d.Plan = d.WithEndpoints()
}

// apply works out what a step's patch does, and returns any reason to refuse it.
func (d *draft) apply(step *Step) error {
	if former, moves := d.formerManagers[step.Identity.Manager]; moves {
		step.Changed, step.Notes = true, append(step.Notes, "continues the patch "+d.Before.Record(former).Name)
	}
	t, err := d.newTrial(step.patch)
	step.Identity, step.formerManager = t.identity, d.formerManagers[t.identity.Manager]
	if err != nil {
		return err
	}
	if found, inPlace := t.findInPlace(); inPlace {
		step.Record, step.Notes = t.earlier, append(step.Notes, mutationNotes(found, t.earlier)...)
		d.relabel(step, t)
		return nil
	}

	t.beginHistory()
	if err := t.try(d.nextMethod()); err != nil {
		step.Warnings = append(step.Warnings, kinds.AddedContainers(t.asked, t.current.Content)...)
		return err
	}
	step.Warnings = slices.Concat(step.Warnings, t.warnings, kinds.AddedContainers(t.effect.Content, t.current.Content))
	step.Notes = append(step.Notes, t.notes...)
	if err := t.derive(); err != nil {
		return err
	}
	if err := checkFutile(t); err != nil {
		return err
	}
	step.Record = t.next.Record(t.header.Manager)
	step.Warnings, step.Notes = append(step.Warnings, idleRemovalWarnings(t)...), append(step.Notes, mutationNotes(t, step.Record)...)
	noteOneShots(step, t)
	if t.changesNothing() {
		d.relabel(step, t)
		return nil
	}
	// A step that fails its checks still changes the plan, so that diff can show it.
	d.advance(step, t.next, t.effect.Shape, t.writeAfter(d.Write))
	return judge(step, t)
}

// judge gives a step all that is to be said about its trial, and returns any reason to refuse it.
func judge(step *Step, t *trial) error {
	conflicts, losers := findConflicts(t)
	step.Conflicts = conflicts
	// Other faults, and their remedies, would mislead while the patch may not act at all.
	if err := checkIdentity(t); err != nil {
		return err
	}
	if err := checkGoingBack(t, conflicts); err != nil {
		return err
	}
	step.mayAct = true
	editNotes, editWarnings := editRemarks(t)
	step.Notes = slices.Concat(step.Notes, editNotes, consequenceNotes(t))
	step.Warnings = slices.Concat(step.Warnings, surpriseWarnings(t), t.review().NearMatches(), editWarnings, exportWarnings(t))
	step.Consequences = slices.Concat(overwriteWarnings(t), loserWarnings(t, losers, conflicts), sharedManagerWarnings(t))
	return errors.Join(t.review().CheckVersion("the object", t.Live.GetResourceVersion()), checkLosses(t), checkMangling(t), checkConflicts(t, conflicts))
}

// relabel is for a patch that is in place. Only its record may need a write, for a new set, reason or source.
func (d *draft) relabel(step *Step, t *trial) {
	stored := d.After.Record(t.header.Manager)
	if stored == nil {
		return
	}
	record := *stored
	var notes []string
	if t.header.PatchSet != record.PatchSet {
		record.PatchSet, notes = t.header.PatchSet, append(notes, fmt.Sprintf("joins the patch set %s; no field changes", t.header.PatchSet))
	}
	if t.patch.Reason != "" && t.patch.Reason != record.Reason {
		record.Reason, notes = t.patch.Reason, append(notes, "records the reason; no field changes")
	}
	if note := newSourceNote(t, stored.Source); note != "" {
		notes = append(notes, note)
	}
	// Any other difference in the source waits for a write that is needed anyway, so that a rerun stays unchanged.
	if len(notes) > 0 || step.formerManager != "" {
		step.Changed, step.Notes, record.Source = true, append(step.Notes, notes...), t.header.Source
		d.setRecords(d.After.With(record.Manager, &record))
	}
}

// findInPlace reports whether the record shows, with no dry run, that there is nothing to do.
// A patch that depends on the object is expanded again first, since it may come to other fields today.
func (t *trial) findInPlace() (found *trial, inPlace bool) {
	if t.earlier == nil || t.earlier.NeedsDryRun || t.earlier.Lost || t.dropsEarlierValues() || t.patch.isOnce() || !t.current.Intact(t.earlier) {
		return t, false
	}
	isSame := !t.earlier.ValuesMissing && expand.SamePatch(t.earlier.Digest, t.header.Digest)
	if expand.DependsOnObject(t.patch.Patch) && (isSame || t.earlier.ValuesMissing) {
		// If this fails, so does the attempt that follows, which reports it.
		found, inPlace, _ = expandsAsRecorded(t)
		return found, inPlace
	}
	return t, isSame
}

// changesNothing reports whether the patch is in place after all. A webhook's side effects are no reason to write again.
func (t *trial) changesNothing() bool {
	if len(t.oneShots) > 0 {
		rest := *t
		rest.oneShots, rest.record = nil, cmp.Or(t.next.Record(t.header.Manager), &t.header)
		return fields.Equal(t.current.Content, t.next.Content) && rest.changesNothing()
	}
	if len(t.record.Fields) == 0 || t.earlier == nil {
		return len(t.record.Fields) == 0 && t.earlier == nil
	}
	recordStays := !t.earlier.Lost && !t.dropsEarlierValues() && t.record.AsksTheSameAs(t.earlier)
	return recordStays && t.current.Intact(t.earlier) && t.record.Holds(t.current.Content) &&
		(t.earlier.Digest == t.header.Digest || fields.Equal(t.current.Content, t.next.Content))
}

// dropsEarlierValues reports whether the patch is to keep no earlier values, while its record still has them.
func (t *trial) dropsEarlierValues() bool {
	return t.patch.NoUndo && t.earlier != nil && !t.earlier.NoUndo && !t.earlier.Lost
}

// writeAfter returns the write that leads to the next state, given the one that leads to the current state.
func (t *trial) writeAfter(previous Write) Write {
	w := Write{Content: t.sent, Answer: previous.Answer}
	if t.answer != nil {
		w.Answer = withoutOwners(t.answer)
	}
	if t.isApplied() && t.next.Owners.Equal(t.appliedOwners) && !t.next.OtherRecordsChanged(t.current, t.header.Manager) {
		w.Config, w.Applier = configuration(t), t.header.Manager
	}
	return w
}

// withoutOwners drops the largest part of a dry run's answer, since a run holds the plans of all its objects at once.
func withoutOwners(answer *unstructured.Unstructured) *unstructured.Unstructured {
	kept, metadata := maps.Clone(answer.Object), maps.Clone(view.Of(answer).Child("metadata"))
	delete(metadata, "managedFields")
	kept["metadata"] = map[string]any(metadata)
	return &unstructured.Unstructured{Object: kept}
}
