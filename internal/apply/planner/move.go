package planner

import (
	"slices"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

// succession says, by a record's manager, which of a run's patches continues it.
type succession map[string]object.Identity

// findSuccessors pairs a run's patches with the records on the object. Content counts before the name, since a file may be
// renamed, and deleting a document renumbers those after it. With prunes, the members of the set that are left over are reverted.
func findSuccessors(snapshot Snapshot, patches []*Patch, prunes bool) succession {
	state := snapshot.Before
	left := where(patches, func(patch *Patch) bool { return !patch.isEmpty() })
	managers := map[*Patch]string{}
	for _, patch := range left {
		managers[patch] = managerOf(state, patch)
	}
	isOwn := func(patch *Patch, record *undo.Record) bool { return managers[patch] == record.Manager }
	// A manager that the user chose may own more than the patch's fields.
	mayMove := func(patch *Patch, record *undo.Record) bool {
		own := state.Record(patch.Identity.Manager)
		isFree := own != nil && inOneSet(patch, own) || !hasPatch(state, patch.Identity.Manager)
		return isFree && record.APIVersion == snapshot.Ref.APIVersion && object.IsGenerated(record.Manager)
	}
	successors := succession{}
	for _, continues := range []func(*Patch, *undo.Record) bool{
		func(p *Patch, r *undo.Record) bool { return isOwn(p, r) && (p.PatchSet == "" || hasSameText(p, r)) },
		func(p *Patch, r *undo.Record) bool {
			return inOneSet(p, r) && hasSameText(p, r) && mayMove(p, r) && isLeftBehind(r, p)
		},
		isOwn,
		func(p *Patch, r *undo.Record) bool { return isRenamed(r, p) && mayMove(p, r) },
		func(p *Patch, r *undo.Record) bool {
			return prunes && inOneSet(p, r) && mayMove(p, r) && r.IsTouchedBy(p.Touches) && isLeftBehind(r, p)
		},
	} {
		left = slices.DeleteFunc(left, func(patch *Patch) bool {
			for _, record := range state.Records {
				if _, taken := successors[record.Manager]; !taken && continues(patch, record) {
					successors[record.Manager] = patch.Identity
					if isOwn(patch, record) {
						successors[record.Manager] = identityIn(record)
					}
					return true
				}
			}
			return false
		})
	}
	return successors
}

func inOneSet(patch *Patch, record *undo.Record) bool {
	return patch.PatchSet != "" && patch.PatchSet == record.PatchSet
}

// isLeftBehind reports whether a member's record is free for another patch of the set: no other repository and no unread file still gives it.
func isLeftBehind(record *undo.Record, patch *Patch) bool {
	files, source := patch.Files(), sourceIn(record)
	return patch.TakeOver || files == nil || !files.ForeignTo(source) && !files.LeftUnread(source)
}

// isRenamed reports whether a record is that of a patch's file under an earlier name: the content is the same, and the old file
// is gone, or was read and no longer gives the patch.
func isRenamed(record *undo.Record, patch *Patch) bool {
	old, now := sourceIn(record), patch.Source()
	namedByFiles := !patch.Identity.Explicit && now.File != "" && old.File == identityIn(record).Unnumbered()
	// From outside git, there is no telling whether a repository still has the file.
	canSeeOld := !old.IsForeignTo(now) && (old.PathHash != "" || now.PathHash == "")
	inOtherSet := patch.PatchSet != "" && record.PatchSet != "" && !inOneSet(patch, record)
	return namedByFiles && canSeeOld && !inOtherSet && hasSameText(patch, record) && !patch.Files().LeftUnread(old)
}

// moveRecords gives each record, and its fields, to the patch that continues it. A record keeps its earlier values and its place
// among the others. All move at once, since one may take the name that another leaves. If a name is not free, none does.
func (d *draft) moveRecords(successors succession) {
	state, moved := d.After, map[string]string{}
	for old, successor := range successors {
		if successor.Manager == old {
			continue
		}
		if next, leaves := successors[successor.Manager]; hasPatch(state, successor.Manager) && (!leaves || next.Manager == successor.Manager) {
			return
		}
		moved[successor.Manager] = old
	}
	if len(moved) == 0 {
		return
	}
	rename := func(owner fields.Owner) fields.Owner {
		if successor, ok := successors[owner.Manager]; ok && owner.Applies() {
			owner.Manager = successor.Manager
		}
		return owner
	}
	next := state
	next.Owners, next.Records = state.Owners.Map(rename), nil
	for _, record := range state.Records {
		updated := *record
		if successor, ok := successors[record.Manager]; ok {
			updated.Name, updated.Manager = successor.Name, successor.Manager
		}
		if updated.Manager != record.Manager {
			// The step of the patch that continues the record gives it its own source.
			updated.Source = object.Source{}
		}
		// A later patch that took a field from the old manager has to give it back to the new one.
		updated.Parents, updated.Fields = record.Parents.Map(rename), slices.Clone(record.Fields)
		for i, f := range updated.Fields {
			updated.Fields[i].Owners, updated.Fields[i].Shared = f.Owners.Map(rename), f.Shared.Map(rename)
		}
		next = next.With(updated.Manager, &updated)
	}
	d.formerManagers = moved
	d.setRecords(next)
}
