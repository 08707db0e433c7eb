package planner

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// DirectWrite is a request to a subresource that keeps no undo record: to status, or to scale for a user who may patch nothing else.
// Its patch is expanded and checked like any other.
type DirectWrite struct {
	Subresource manifest.Subresource
	// View is the subresource as it was read. Before and After hold the section that the write changes.
	View          *unstructured.Unstructured
	Before, After map[string]any

	// record says what the patch does, and is never stored. stored is After with the server's defaults.
	record *undo.Record
	stored map[string]any
}

// SectionOf names the top-level field that a direct write to a subresource changes.
func SectionOf(subresource manifest.Subresource) string {
	if subresource == manifest.Scale {
		return "spec"
	}
	return "status"
}

// sectionIn returns content that has nothing but one top-level field of an object.
func sectionIn(obj *unstructured.Unstructured, name string) map[string]any {
	content := undo.ContentOf(&unstructured.Unstructured{Object: map[string]any{}})
	content[name] = map[string]any{}
	if section := obj.Object[name]; section != nil {
		content[name] = section
	}
	return content
}

// thenDirectly completes the plan with a step for each patch that goes straight to its subresource.
func (d *draft) thenDirectly(patches []*Patch) Plan {
	bySubresource := map[manifest.Subresource][]*Step{}
	for _, patch := range patches {
		step := d.add(newStep(patch))
		if step.Err = d.applyDirectly(step, bySubresource[patch.Subresource]); step.Direct != nil {
			bySubresource[patch.Subresource] = append(bySubresource[patch.Subresource], step)
		}
	}
	for _, steps := range bySubresource {
		checkAgreement(steps)
	}
	return d.Plan
}

// applyDirectly is apply for a direct write. earlier has the run's steps so far for the same subresource.
func (d *draft) applyDirectly(step *Step, earlier []*Step) error {
	patch := step.patch
	shown, server, err := d.server.Subresource(patch.Subresource)
	if err != nil || patch.isEmpty() {
		return err
	}
	// With no record to keep, there are no values to leave out of one.
	unrecorded := *patch
	unrecorded.NoUndo = false
	t := &trial{
		Snapshot: d.Snapshot, server: server, patch: &unrecorded, identity: patch.Identity, asked: patch.Body, header: undo.Record{Manager: patch.Identity.Manager},
		contentOf: func(obj *unstructured.Unstructured) map[string]any {
			return sectionIn(obj, SectionOf(patch.Subresource))
		},
	}
	t.current.Content = t.contentOf(shown)
	if len(earlier) > 0 {
		t.current.Content = earlier[len(earlier)-1].Direct.stored
	}
	if t.current.Owners, err = fields.OwnersIn(shown); err != nil {
		return err
	}
	if err := tryDirectly(t); err != nil {
		return err
	}
	step.Direct = &DirectWrite{
		Subresource: patch.Subresource, View: shown, Before: t.current.Content, After: t.sent, record: t.record, stored: t.next.Content,
	}
	step.Notes, step.Warnings = t.notes, t.warnings
	if fields.Equal(t.current.Content, t.next.Content) {
		return checkMangling(t)
	}
	step.Changed, step.Before, step.After = true, t.current.Content, t.next.Content
	step.Changes = d.ChangesBetween(step.Before, step.After, t.effect.Shape)
	err = cmp.Or(judge(step, t), checkActsOnce(t))
	step.Warnings = append(step.Warnings, whyNoUndo(patch.Subresource))
	return err
}

// tryDirectly is try and derive for a patch that has no earlier record, and gets none.
func tryDirectly(t *trial) (err error) {
	t.unpatched.State = t.current
	if t.patch.Type == manifest.JSONPatch {
		t.unpatched.Content = withoutEntries(t.current.Content, ownEntries(t.current.Owners, t.header.Manager))
	}
	if err := t.expandAndDryRun(byContent); err != nil {
		return err
	}
	t.next, t.record = undo.State{Content: t.effect.Content}, new(t.header)
	if t.record.Fields, err = t.effect.Describe(t.unpatched.Content); err != nil {
		return t.errorAt("", problem.Invalid, "%w", err)
	}
	return nil
}

func whyNoUndo(subresource manifest.Subresource) string {
	if subresource == manifest.Status {
		return "status belongs to a controller, which may overwrite it, so this change has no undo"
	}
	return "this change has no undo: a record needs the permission to patch the object itself, and for a custom resource to read its definition"
}

// ownEntries lists the list entries that nobody but one manager has written to. With no record, they are all that shows what a JSON patch has appended.
func ownEntries(owners fields.Owners, manager string) []fields.Path {
	return where(owners.Paths(), func(path fields.Path) bool {
		return path.IsEntry() && slices.Contains(owners[path].Managers(), manager) && len(owners.Within(path).Managers()) == 1
	})
}

func withoutEntries(content map[string]any, entries []fields.Path) map[string]any {
	content = runtime.DeepCopyJSON(content)
	for _, entry := range entries {
		fields.Delete(content, entry)
	}
	return content
}

// checkActsOnce refuses a patch that a rerun would apply a second time, such as one that removes by index.
func checkActsOnce(t *trial) error {
	if !expand.DependsOnObject(t.patch.Patch) {
		return nil
	}
	rerun := *t
	rerun.current, rerun.unpatched.State = t.next, t.next
	if t.patch.Type == manifest.JSONPatch {
		added := pathsWhere(t.record.Fields, func(f *undo.Field) bool { return f.Path.IsEntry() && !f.Before.Present })
		rerun.unpatched.Content = withoutEntries(t.next.Content, added)
	}
	// A patch that fails on its own outcome stops a rerun before any write.
	err := rerun.expandAndDryRun(notAtAll)
	if err == nil && !fields.Equal(rerun.sent, t.sent) && !fields.Equal(rerun.sent, t.next.Content) {
		return t.errorAt("", problem.Invalid, "this write keeps no record, so a rerun of the patch would act a second time; give the values themselves, or begin with a test")
	}
	return nil
}

// isUnrecorded reports whether a step of a revert or of an Inspection is about a patch that was written directly, if at all.
func isUnrecorded(snapshot Snapshot, step *Step) bool {
	manager := step.Identity.Manager
	return step.Subject != nil && !hasPatch(snapshot.Before, manager) && (step.patch != nil && isForStatus(step.patch) || len(directlyWritten(snapshot, manager)) > 0)
}

// holdsDirectly reports whether a patch with no record is in place, which it is when applying it would change nothing.
func (d *draft) holdsDirectly(patch *Patch) bool {
	step := newStep(patch)
	return !patch.isEmpty() && isForStatusOrScale(patch) && d.applyDirectly(step, nil) == nil && !step.Changed
}

// directShortfall makes the revert of a direct write say that it restores nothing.
func (d *draft) directShortfall(step *Step) error {
	if !isUnrecorded(d.Snapshot, step) {
		return nil
	}
	// A removal leaves no owner to show for it.
	paths := directlyWritten(d.Snapshot, step.Identity.Manager)
	if given, hasText := step.Subject.(*Patch); len(paths) == 0 && (!hasText || !d.holdsDirectly(given)) {
		return nil
	}
	return problem.New(problem.Failed, "cannot restore %s: a write to a subresource keeps no undo record; patch the earlier values back",
		cmp.Or(listPaths(paths), "what the patch changed"))
}

func directlyWritten(snapshot Snapshot, manager string) []fields.Path {
	var direct []fields.Path
	for i, entry := range fields.Writers(snapshot.Live) {
		if entry.Manager == manager {
			// The snapshot has decoded these entries before.
			owners, _ := fields.ReadOwners(snapshot.Live.GetManagedFields()[i : i+1])
			direct = append(direct, where(owners.Paths(), func(path fields.Path) bool { return entry.Subresource != "" || path.Within(fields.At("status")) })...)
		}
	}
	slices.Sort(direct)
	return direct
}
