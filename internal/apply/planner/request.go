package planner

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
)

// Request takes some patches off an object and puts others on. All of it goes in one write, so there is one rollout.
type Request struct {
	// Revert is taken off first, from last to first.
	Revert []Subject
	// Apply is then put on, in order.
	Apply []*Patch
	// KeepValues makes the reverts give back ownership alone.
	KeepValues bool
	// Overwrite makes them restore even what others have decided since the patch.
	Overwrite bool
	// SendsContent is set when the snapshot is not the object as the server has it, so that no server-side apply can try a patch.
	SendsContent bool
}

// Plan works out the request's write, and checks it.
func (r Request) Plan(server Server, snapshot Snapshot) Plan {
	if r.namesSubresource() {
		return r.planWithSubresources(server, snapshot)
	}
	return r.planObject(server, snapshot).Plan
}

// planObject plans the one write that changes the object itself, with its records.
func (r Request) planObject(server Server, snapshot Snapshot) *draft {
	d := newDraft(server, snapshot)
	d.sendsContent = r.SendsContent
	successors := findSuccessors(snapshot, r.Apply, slices.ContainsFunc(r.Revert, IsGroup))
	d.revertAll(r, successors)
	d.moveRecords(successors)
	d.applyAll(r.Apply)
	d.checkAbsentPatches()
	d.confirm()
	if len(r.Revert) > 0 && !r.KeepValues {
		d.Err = withRevertRemedies(d.Err, d.After)
	}
	return d
}

// A draft is a plan that is being made. After and Write follow its steps, one by one.
type draft struct {
	Plan
	server Server
	// run holds the managers of the patches that the run names.
	run sets.Set[string]
	// formerManagers gives, by its new manager, the old one of each record that the plan moves.
	formerManagers map[string]string
	sendsContent   bool
}

func newDraft(server Server, snapshot Snapshot) *draft {
	return &draft{Plan: Plan{Snapshot: snapshot, After: snapshot.Before, Write: Write{Content: snapshot.Before.Content}}, server: server, run: sets.New[string]()}
}

func (d *draft) add(step *Step) *Step {
	d.Steps = append(d.Steps, step)
	return step
}

// advance makes a step lead to the next state of the object, by the given write.
func (d *draft) advance(step *Step, next undo.State, shape fields.Shape, w Write) {
	step.Changed, step.Before, step.After = true, d.After.Content, next.Content
	step.Changes = d.ChangesBetween(step.Before, step.After, shape)
	d.After, d.Write = next, w
}

// setRecords moves on to a state that has other records and owners, and the same content. No server-side apply can write that.
func (d *draft) setRecords(next undo.State) {
	d.After, d.Write = next, Write{Content: d.Write.Content, Answer: d.Write.Answer}
}

// confirm has the server try the whole write, unless the last step has done so already.
func (d *draft) confirm() {
	switch {
	case d.Blocked() || !d.Changes():
	case d.Replaces:
		d.Err = d.checkReplacement()
	case d.Write.Answer == nil:
		d.Write.Answer, d.Err = d.server.DryRunContent(d.Write.Content)
	}
	if !d.Blocked() && d.Write.Answer != nil {
		d.Err = d.CheckRestored(d.Write.Answer)
	}
}

func where[List ~[]T, T any](list List, keep func(T) bool) List {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !keep(item) })
}

// pathsWhere lists the paths of the fields that pass a test.
func pathsWhere(all undo.Fields, keep func(*undo.Field) bool) []fields.Path {
	var paths []fields.Path
	for i := range all {
		if keep(&all[i]) {
			paths = append(paths, all[i].Path)
		}
	}
	return paths
}
