package undo

import (
	"slices"
	"time"

	"kpatch.io/kpatch/internal/kube/fields"
)

// A write is what a reversal takes back: a patch, or for a rollback all that one run did to the object.
type write struct {
	record *Record
	// time is when it was made. It errs towards later.
	time time.Time
	// writers returns the owners that the write gave a field to, and that the reversal takes it from.
	writers func(fields.Path) fields.Group
	// coOwners holds those that had a field right after the write, and so are no reason to leave it.
	coOwners fields.Owners
}

// A reversal takes one write back, in three steps. review finds what other writers have decided since, replayLater
// passes each field through the later patches, and the methods in this file restore what is left.
type reversal struct {
	write
	RevertOptions
	// found is the object before the reversal, and state is the object as far as the reversal has come.
	found, state State
	// content reads and changes the content of state.
	content *fields.Finder
	// later holds the records of the patches that were applied after the write. The reversal rewrites them.
	later Records
	decisions

	ownedPaths pathIndex
}

func (s State) reverse(w write, options RevertOptions) Reverted {
	r := &reversal{write: w, RevertOptions: options, found: s, state: s.clone()}
	r.content = fields.NewFinder(r.state.Content)
	for i, other := range r.state.Records {
		if other.Sequence > w.record.Sequence {
			r.state.Records[i] = other.clone()
			r.later = append(r.later, r.state.Records[i])
		}
	}
	r.record = agreeOnForms(w.record, r.later)
	r.decisions = review{write: r.write, RevertOptions: options, state: s, content: fields.NewFinder(s.Content), later: r.later}.run()
	for _, f := range r.toRestore.Fields {
		r.state.Owners.Set(f.Path, r.state.Owners[f.Path].Without(r.writers(f.Path)...).Without(r.copied[f.Path]...))
	}
	r.ownedPaths = indexPaths(s.Owners, w.record)
	outcomes := make([]outcome, len(r.toRestore.Fields))
	for i := range r.toRestore.Fields {
		if f := &r.toRestore.Fields[i]; r.goesPartByPart(f) {
			outcomes[i] = r.restoreText(f)
		} else if f.Form != fields.List {
			outcomes[i] = r.replayLater(f)
			r.restore(f, outcomes[i])
		}
	}
	if r.Overwrite {
		r.overwriteKept()
	}
	// A list's order, and whether a parent is left empty, show only when the fields beneath are done.
	for i := range slices.Backward(r.toRestore.Fields) {
		f := &r.toRestore.Fields[i]
		if f.Form == fields.List {
			outcomes[i] = r.replayLater(f)
			r.restoreOrder(f, outcomes[i])
		}
		r.removeIfEmpty(f, outcomes[i])
	}
	r.shareRestoredParents()
	r.pruneAbandonedParents()
	return Reverted{State: r.state, Kept: r.report(), found: s.Content}
}

func (r *reversal) restore(f *Field, out outcome) {
	live := f.FoundBy(r.content)
	switch {
	case f.Path.WithinAny(r.untouchable):
	case f.Intent == Displace:
		r.giveBack(f, out)
	case out.is.Equal(out.wouldBe):
		r.leave(f, out, live)
	case f.Form == fields.Map && out.is.Value == nil && (out.wouldBe.Value == nil || out.is.Present):
		r.restoreNode(f, out, live)
	default:
		r.restoreLeaf(f, out, live)
	}
}

// leave handles a field whose value is not to change: it never did, it is to be kept, or a later patch has it.
func (r *reversal) leave(f *Field, out outcome, live fields.Cell) {
	switch {
	case r.KeepValues || f.Unknown || out.keptWhole:
		if out.keptWhole && f.Changed() {
			r.keep(f.Path, SetByOthers, r.ownersWithin(r.wholeAround(f.Path)).Managers())
		}
		if live.Present && (len(r.others(f)) == 0 || !f.Changed() && !f.Unknown) {
			r.giveBack(f, out)
		}
	case out.nextPatch != nil && f.Changed() && (f.Form == fields.Leaf || f.Path.IsEntry()) && !alike(live, f.Before):
		r.keep(f.Path, SetByOthers, []string{out.nextPatch.Manager})
	case alike(live, out.is):
		r.giveBack(f, out)
	}
}

func (r *reversal) restoreLeaf(f *Field, out outcome, live fields.Cell) {
	others, restored := r.others(f), withKeysFrom(live, r.clientKeys[f.Path], out.rebase(live))
	if f.Form == fields.Map && restored.Value == nil {
		restored.Value = map[string]any{}
	}
	byEntry := out.goesByEntry(live) && (out.byEntry || !slices.ContainsFunc(others, fields.Owner.Applies))
	switch {
	case f.Path.IsKey() && !restored.Present:
		// A key goes only with its entry.
		return
	case alike(live, out.wouldBe) && !alike(live, out.is):
	case !byEntry && (len(others) > 0 || !alike(live, out.is)):
		r.keep(f.Path, SetByOthers, others.Managers())
		return
	case !restored.Present:
		r.content.Delete(f.Path)
	case !r.content.Put(f.Path, restored.Value):
		r.keep(f.Path, SetByOthers, nil)
		return
	}
	if byEntry && isEditedByOthers(r.record.Field(f.Path), out, live) {
		r.keep(f.Path, PartlyEdited, others.Managers())
	}
	if len(others) == 0 {
		r.giveBack(f, out)
	}
}

// withKeysFrom returns a map in which some keys are as live has them.
func withKeysFrom(live fields.Cell, keys []string, restored fields.Cell) fields.Cell {
	if len(keys) == 0 {
		return restored
	}
	content := copyOf(restored.Value)
	for _, key := range keys {
		delete(content, key)
		if kept := live.Key(key); kept.Present {
			content[key] = kept.Value
		}
	}
	return fields.Cell{Present: len(content) > 0, Value: content}
}

// isEditedByOthers reports whether a part of a list or map is not as the patch left it, and something new is there
// instead. That may be the patch's own entry with a change in it, which the revert cannot recognise.
func isEditedByOthers(f *Field, out outcome, live fields.Cell) bool {
	if alike(live, out.is) || f.Intent == Merge && f.HoldsAt(live) {
		return false
	}
	if found, isList := live.Value.([]any); isList {
		added := fields.Subtract(out.is.Entries(), out.wouldBe.Entries())
		foreign := fields.Subtract(fields.Subtract(found, out.is.Entries()), out.wouldBe.Entries())
		return len(fields.Subtract(added, found)) > 0 && len(foreign) > 0
	}
	found, _ := live.Value.(map[string]any)
	patched, _ := out.is.Value.(map[string]any)
	original, _ := out.wouldBe.Value.(map[string]any)
	for key, v := range found {
		if !fields.Equal(patched[key], original[key]) && !fields.Equal(v, patched[key]) && !fields.Equal(v, original[key]) {
			return true
		}
	}
	return false
}

// restoreNode makes or removes a map or a list entry. What is in it comes with the fields beneath.
func (r *reversal) restoreNode(f *Field, out outcome, live fields.Cell) {
	switch {
	case out.wouldBe.Value != nil:
		// The value comes back in removeIfEmpty, once the map that took its place is empty.
		return
	case out.wouldBe.Present && !live.Present:
		if !r.content.PutNode(f.Path) {
			r.keepEntry(f)
			return
		}
	case f.Path.IsEntry() && live.Present:
		// Removing an entry would discard what others keep in it, and one that others brought back is theirs.
		// An entry that its owner has dropped is the exception: without the patch, the server would have removed all of it.
		if out.wouldBe.Present || !r.droppedEntries[f.Path] && len(r.ownersWithin(f.Path)) > 0 {
			r.keepEntry(f)
			return
		}
		r.remove(f.Path)
	}
	r.giveBack(f, out)
}

func (r *reversal) restoreOrder(f *Field, out outcome) {
	if f.Path.WithinAny(r.untouchable) {
		return
	}
	if out.wouldBe.Present && !out.is.Present && !f.FoundBy(r.content).Present {
		r.content.Put(f.Path, []any{})
	}
	fields.Reorder(r.state.Content, f.Path, f.Keys, out.rebase(f.In(r.found.Content)).Entries())
	if f.FoundBy(r.content).Present {
		r.giveBack(f, out)
	}
}

// removeIfEmpty removes a map or list that the patch made, unless somebody has put something else in it.
func (r *reversal) removeIfEmpty(f *Field, out outcome) {
	wasValue := f.Form == fields.Map && out.wouldBe.Value != nil && out.is.Value == nil
	if f.Form == fields.Leaf || out.wouldBe.Present && !wasValue || !out.is.Present || f.Path.WithinAny(r.untouchable) {
		return
	}
	switch v := r.content.Find(f.Path).Value; {
	case !fields.IsEmpty(v) || len(r.others(f)) > 0:
	case !wasValue:
		r.content.Delete(f.Path)
	case r.content.Put(f.Path, out.wouldBe.Value):
		r.giveBack(f, out)
	}
}

// remove deletes a field together with all ownership of it, and of what is beneath it.
func (r *reversal) remove(path fields.Path) {
	r.content.Delete(path)
	for _, beneath := range r.ownedPaths.within(path) {
		delete(r.state.Owners, beneath)
	}
}

// others returns the owners of a field that are a reason to leave it.
func (r *reversal) others(f *Field) fields.Group {
	return r.state.Owners[f.Path].Without(r.coOwners[f.Path]...)
}

func (r *reversal) ownersWithin(root fields.Path) fields.Group {
	return r.ownedPaths.ownersWithin(r.state.Owners, root)
}

// giveBack returns a field to its earlier owners, unless the list entry that held it is gone.
func (r *reversal) giveBack(f *Field, out outcome) {
	if len(out.ownersToRestore) > 0 && (f.Intent == Displace || r.content.Find(f.Path.EnclosingEntry()).Present) {
		r.state.Owners.Set(f.Path, r.state.Owners[f.Path].With(out.ownersToRestore...))
		r.giveBackParents(f, r.found.foreignAppliers(out.ownersToRestore))
	}
}

func (r *reversal) keepEntry(f *Field) {
	r.keep(f.Path, SetByOthers, r.ownersWithin(f.Path).Managers())
	r.untouchable[f.Path] = true
}
