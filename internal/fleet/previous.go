package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/fleet/pin"
	"kpatch.io/kpatch/internal/fleet/restart"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// This file is revert --to-previous. It reads the versions that the objects keep, and turns them into the entries of an ordinary apply.
// An object's text is applied only to that object, and only a policy's text goes into a policy.

// A carriedPatch is one patch on one object, with what its record or its policy says of its versions.
type carriedPatch struct {
	// found is the entry that has led to it.
	found    *entry
	identity object.Identity
	// record is nil if err is set.
	record   *undo.Record
	isPinned bool
	err      error
}

// findVersions finds the objects that have the job's patches, and reads the versions of each.
func (c *Cluster) findVersions(ctx context.Context) (carried []carriedPatch) {
	c.CollectPatched(ctx, Unchanged)
	c.loadPins(ctx)
	// The text of a file plays no part, and judging it could cost a dry run.
	names := map[planner.Subject]*entry{}
	inspections := map[*target]pin.Inspection{}
	for _, e := range where(c.entries, func(e *entry) bool { return e.target != nil }) {
		name := &planner.ByName{Identity: *e.identity()}
		names[name], inspections[e.target] = e, append(inspections[e.target], name)
	}
	c.plan(ctx, func(t *target) planner.Operation {
		if t.hasPins() {
			return inspections[t]
		}
		return planner.Inspection(inspections[t])
	})
	for _, t := range c.targets {
		if t.plan.Err != nil {
			carried = append(carried, carriedPatch{found: t.entries[0], identity: *t.entries[0].identity(), err: t.plan.Err})
			continue
		}
		seen := map[string]bool{}
		for _, step := range t.plan.Steps {
			isThere := step.Pinned || step.Presence.Carried || step.Err != nil
			if isThere && !seen[step.Identity.Manager] && !restart.IsRestart(step.Identity) {
				seen[step.Identity.Manager], carried = true, append(carried, c.versionsOf(names[step.Subject], step))
			}
		}
	}
	return carried
}

func (c *Cluster) versionsOf(e *entry, step *planner.Step) carriedPatch {
	p, live := carriedPatch{found: e, identity: step.Identity, record: step.Record}, e.target.plan.Live
	if _, p.isPinned = pin.MarkOf(live, step.Identity); p.isPinned {
		p.record, p.err = c.pins.RecordOn(live, step.Identity)
	} else if p.err = errors.Join(step.Err, step.Presence.Caveat); p.err == nil && (p.record == nil || p.record.Lost) {
		p.err = problem.New(problem.Failed, "the undo record of %s is lost, and its previous version with it; apply that version from its file", step.Identity.Name)
	}
	if p.err == nil && !c.run.job.TakeOver && p.record.Source.IsForeignTo(e.source.Source()) {
		p.err = problem.At(e.source.At, problem.Conflict, "the patch %s on the object is from another repository, %s; to take that one back, pass --name %s, or --take-over",
			p.record.Name, p.record.Source.Origin, p.record.Manager)
	}
	if p.err != nil {
		p.record = nil
	}
	return p
}

// lastEdit is still the same once it has been undone. That is why a second run goes neither further back, nor forward again.
func (p carriedPatch) lastEdit() edit {
	last := edit{name: p.identity.Name, to: p.record.Version()}
	switch h := p.record.History; {
	case h.Undone != nil:
		last.from, last.to = last.to, *h.Undone
	case h.Previous != nil:
		last.from = *h.Previous
	}
	return last
}

// CollectPrevious gives each object that the latest edit of the job's patches has reached, in any cluster, an entry for the version before.
// The others stay as they are, so that taking back a rollout which has stopped halfway leaves all its objects at one version.
func (r *Run) CollectPrevious(ctx context.Context) {
	carried := make([][]carriedPatch, len(r.clusters))
	r.Each(ctx, func(ctx context.Context, c *Cluster) { carried[slices.Index(r.clusters, c)] = c.findVersions(ctx) })
	var edits []edit
	for _, p := range slices.Concat(carried...) {
		if p.record != nil {
			edits = append(edits, p.lastEdit())
		}
	}
	latest := latestOf(edits)
	r.Each(ctx, func(ctx context.Context, c *Cluster) {
		c.entries, c.targets, c.byKey = where(c.entries, func(e *entry) bool { return e.target == nil }), nil, map[targetKey]*target{}
		for _, e := range where(c.entries, func(e *entry) bool { return e.idle != nil }) {
			e.idle, e.absence = nil, "no object is under the pin; apply the version that it is to have, or revert it"
		}
		for _, p := range carried[slices.Index(r.clusters, c)] {
			c.collectPrevious(ctx, p, latest)
		}
		slices.SortStableFunc(c.entries, func(a, b *entry) int { return a.order - b.order })
	})
}

func (c *Cluster) collectPrevious(ctx context.Context, p carriedPatch, latest latestEdit) {
	read := p.found.target.plan
	left := &entry{source: p.found.source, order: p.found.order, ref: read.Ref, subject: &planner.ByName{Identity: p.identity}, err: p.err}
	if p.err == nil && !latest.includes(p.lastEdit()) {
		left.absence = "the latest edit, of " + describe(latest.lastRun[0].to) + ", did not change it; to take back an older one, name only its objects"
	} else if p.err == nil {
		var e *entry
		if e, left.err = c.entryForPrevious(ctx, p); left.err == nil {
			c.add(e, read.Resource, read.Live)
			return
		}
	}
	c.entries = append(c.entries, left)
}

// entryForPrevious applies the version that a patch has already gone back to once more, which finishes a run that was killed.
func (c *Cluster) entryForPrevious(ctx context.Context, p carriedPatch) (*entry, error) {
	read, version := p.found.target.plan, p.lastEdit().from
	source, err := p.read(version, read.Ref)
	if err != nil {
		return nil, err
	}
	source.Settings = manifest.Settings{FieldManager: p.identity.Manager, Reason: version.Reason, Force: new(true), Pin: &p.isPinned}
	if source.Settings.RestartNamed, err = c.restarter.LastRestarted(ctx, read.Ref, p.record); err != nil {
		return nil, err
	}
	if p.isPinned {
		source.Settings = c.pins.WithRestarts(source.Settings, &planner.ByName{Identity: p.identity}, read.Live)
	}
	c.run.env.Secrets.Add(version.Credentials...)
	c.run.env.Secrets.AddPrivate(slices.Concat(version.FromEnvironment, p.record.History.FromEnvironment)...)
	e := c.run.newEntry(source, read.Ref, Patched)
	e.order, e.restores, e.manager = p.found.order, &version, p.identity.Manager
	e.subject = c.run.newPatch(source, object.Identity{Name: p.identity.Name, Manager: p.identity.Manager, Explicit: true}, e.settings)
	// The version has force, which the planner limits unless the user has given it too.
	e.patch().SparesLaterChanges = !isSet(c.run.job.Flags.Force)
	e.notes = []string{"goes back to the version of " + describe(version)}
	if p.record.History.Undone != nil {
		e.notes = []string{"has gone back to the version of " + describe(version) + " already, and keeps none before that"}
	}
	return e, nil
}

// read returns the patch that a version is, or why there is none.
func (p carriedPatch) read(version undo.Version, ref object.Ref) (*manifest.Patch, error) {
	h, name := p.record.History, p.identity.Name
	notKept := func(why string) error {
		return problem.New(problem.Failed, "the previous version of %s is not kept: %s; apply that version from its file, or revert the whole patch", name, why)
	}
	switch {
	case p.record.NoUndo:
		return nil, notKept("the patch was applied with --no-undo")
	case p.record.ValuesMissing:
		return nil, notKept("the Secret " + p.record.Companion + " with its record is gone")
	case h.Since.IsZero():
		return nil, notKept("an older kpatch applied the patch")
	case h.Previous == nil && h.Undone == nil:
		return nil, problem.New(problem.NotFound, "has the first version of %s, so there is none to go back to; "+
			"to take the patch off, revert it without --to-previous, or name only the other objects", name)
	case version.Text == nil:
		return nil, notKept("it was applied by an older kpatch, with --no-undo or before the patch was pinned, or its text could not be stored")
	}
	source := manifest.ReadKept(version.Text)
	if source == nil || !expand.SamePatch(version.Digest, expand.Digest(source, ref.APIVersion)) {
		return nil, notKept("its text is damaged, or is for another API version than " + ref.APIVersion)
	}
	source.Ref, source.Credentials, source.FromEnvironment = ref, version.Credentials, version.FromEnvironment
	if version.Subresource == string(manifest.Resize) {
		source.Subresource = manifest.Resize
	}
	return source.As(ref.GroupKind())
}

// describe tells a version by its time, and by its commit if it has one.
func describe(v undo.Version) string {
	at := v.Since.UTC().Format(time.RFC3339)
	if v.Commit == "" {
		return at
	}
	return fmt.Sprintf("%s (commit %s)", at, ShortCommit(v.Commit))
}
