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
	Manager     string
	// View is the subresource as it was read. Before and After hold the section that the write changes.
	View          *unstructured.Unstructured
	Before, After map[string]any

	// record says what the patch does, and is never stored. stored is After with the server's defaults.
	record *undo.Record
	stored map[string]any
	sent   bool
}

// DirectWrite returns the request that a step still has to make to a subresource, or nil.
func (s *Step) DirectWrite() *DirectWrite {
	if !s.Changed || s.direct == nil || s.direct.sent {
		return nil
	}
	return s.direct
}

// ChangesObject reports whether the plan writes to the object itself, and not only to a subresource.
func (p Plan) ChangesObject() bool {
	return slices.ContainsFunc(p.Steps, func(s *Step) bool { return s.Changed && s.direct == nil })
}

// WithSentStep returns the plan with the step of an earlier plan whose direct write has been sent. Unless that is known
// to have landed, it counts only if this plan finds nothing left to do.
func (p Plan) WithSentStep(earlier *Step, landed bool) Plan {
	i := slices.IndexFunc(p.Steps, func(step *Step) bool {
		return step.Subject == earlier.Subject && (landed || !step.Changed && step.Err == nil)
	})
	if i < 0 {
		return p
	}
	return p.editStep(i, func(step *Step) {
		*step = *earlier
		step.direct = new(*earlier.direct)
		step.direct.sent = true
	})
}

// SectionOf names the top-level field that a direct write to a subresource changes.
func SectionOf(subresource manifest.Subresource) string {
	if subresource == manifest.Scale {
		return "spec"
	}
	return "status"
}

// contentOf returns the part of an object that a task is about: for a direct write one section, and otherwise its content.
func (t task) contentOf(obj *unstructured.Unstructured) map[string]any {
	if t.section == "" {
		return undo.ContentOf(obj)
	}
	content := undo.ContentOf(&unstructured.Unstructured{Object: map[string]any{}})
	content[t.section] = map[string]any{}
	if section := obj.Object[t.section]; section != nil {
		content[t.section] = section
	}
	return content
}

// planDirect returns the plan with a step for one more patch that goes straight to its subresource.
func planDirect(server Server, plan Plan, patch *Patch) Plan {
	step := newStep(patch)
	view, subresource, err := server.Subresource(patch.Subresource)
	if err != nil || patch.isEmpty() {
		step.Err = err
		return plan.with(step)
	}
	var earlierSteps []*Step
	content := task{section: SectionOf(patch.Subresource)}.contentOf(view)
	for _, earlier := range plan.Steps {
		if earlier.direct != nil && earlier.direct.Subresource == patch.Subresource {
			earlierSteps, content = append(earlierSteps, &Step{patch: earlier.patch, Record: earlier.direct.record}), earlier.direct.stored
		}
	}
	p, err := proposeDirect(subresource, plan.Snapshot, patch, view, content)
	if err != nil {
		step.Err = err
		return plan.with(step)
	}
	step.direct = &DirectWrite{
		Subresource: patch.Subresource, Manager: patch.Identity.Manager, View: view, Before: content, After: p.sent, record: p.record, stored: p.next.Content,
	}
	step.Notes, step.Warnings = p.notes, p.warnings
	step.Changed = !fields.Equal(content, p.next.Content)
	if !step.Changed {
		step.Err = checkMangling(p)
		return plan.with(step)
	}
	step = judge(subresource, step, p, earlierSteps)
	step.Err = cmp.Or(step.Err, checkActsOnce(subresource, p))
	step.Warnings = append(step.Warnings, whyNoUndo(patch.Subresource))
	step.Before, step.After = content, p.next.Content
	step.Changes = plan.display().changes(content, p.next.Content, p.effect.Shape)
	return plan.with(step)
}

func whyNoUndo(subresource manifest.Subresource) string {
	if subresource == manifest.Status {
		return "status belongs to a controller, which may overwrite it, so this change has no undo"
	}
	return "this change has no undo: a record needs the permission to patch the object itself, and for a custom resource to read its definition"
}

func proposeDirect(server Server, snapshot Snapshot, patch *Patch, view *unstructured.Unstructured, content map[string]any) (proposal, error) {
	owners, err := fields.OwnersIn(view)
	if err != nil {
		return proposal{}, err
	}
	// With no record to keep, there are no values to leave out of one.
	unrecorded := *patch
	unrecorded.NoUndo = false
	t := task{
		Snapshot: snapshot, patch: &unrecorded, identity: patch.Identity, asked: patch.Body, section: SectionOf(patch.Subresource),
		current: undo.State{Content: content, Owners: owners}, header: undo.Record{Manager: patch.Identity.Manager},
	}
	unpatched := t.current
	if patch.Type == manifest.JSONPatch {
		unpatched.Content = withoutEntries(content, ownEntries(owners, patch.Identity.Manager))
	}
	tried, err := expandAndTry(server, trial{task: t, unpatched: unpatched}, tryOptions{})
	if err != nil {
		return proposal{}, err
	}
	record := t.header
	record.Fields, err = tried.effect.Describe(unpatched.Content)
	if err != nil {
		return proposal{}, tried.errorAt("", problem.Invalid, "%w", err)
	}
	return proposal{trial: tried, next: undo.State{Content: tried.effect.Content}, record: &record}, nil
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
func checkActsOnce(server Server, p proposal) error {
	if !expand.DependsOnObject(p.patch.Patch) {
		return nil
	}
	rerun := trial{task: p.task, unpatched: p.next}
	rerun.current = p.next
	if p.patch.Type == manifest.JSONPatch {
		var added []fields.Path
		for _, f := range p.record.Fields {
			if f.Path.IsEntry() && !f.Before.Present {
				added = append(added, f.Path)
			}
		}
		rerun.unpatched.Content = withoutEntries(p.next.Content, added)
	}
	// A patch that fails on its own outcome stops a rerun before any write.
	rerun, err := expandAndTry(server, rerun, tryOptions{skipDryRun: true})
	if err == nil && !fields.Equal(rerun.sent, p.sent) && !fields.Equal(rerun.sent, p.next.Content) {
		return p.errorAt("", problem.Invalid, "this write keeps no record, so a rerun of the patch would act a second time; give the values themselves, or begin with a test")
	}
	return nil
}

// isUnrecorded reports whether a step of a revert or of Inspect is about a patch that was written directly, if at all.
func isUnrecorded(snapshot Snapshot, step *Step) bool {
	manager := step.Identity.Manager
	return step.Subject != nil && !hasPatch(snapshot.Before, manager) && (step.patch != nil && isForStatus(step.patch) || len(directlyWritten(snapshot, manager)) > 0)
}

// holdsDirectly reports whether a patch with no record is in place, which it is when applying it would change nothing.
func holdsDirectly(server Server, snapshot Snapshot, patch *Patch) bool {
	if patch.isEmpty() || !isForStatus(patch) && !scales(patch) {
		return false
	}
	step := planDirect(server, emptyPlan(snapshot), patch).Steps[0]
	return !step.Changed && step.Err == nil
}

// withDirectShortfalls makes the reverts of direct writes say that they restore nothing.
func withDirectShortfalls(server Server, plan Plan) Plan {
	for i, step := range plan.Steps {
		if !step.Reverts || !isUnrecorded(plan.Snapshot, step) {
			continue
		}
		// A removal leaves no owner to show for it.
		paths := directlyWritten(plan.Snapshot, step.Identity.Manager)
		if given, hasText := step.Subject.(*Patch); len(paths) > 0 || hasText && holdsDirectly(server, plan.Snapshot, given) {
			plan = plan.editStep(i, func(step *Step) {
				step.Shortfall = problem.New(problem.Failed, "cannot restore %s: a write to a subresource keeps no undo record; patch the earlier values back",
					cmp.Or(listPaths(paths), "what the patch changed"))
			})
		}
	}
	return plan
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

// verify returns an error if a later read of the object no longer has the status that was written.
func (w *DirectWrite) verify(live *unstructured.Unstructured, name string) error {
	if w == nil || w.Subresource != manifest.Status {
		return nil
	}
	lost := where(w.record.Fields, func(f undo.Field) bool { return f.Asked() && !f.HoldsIn(live.Object) })
	if len(lost) == 0 {
		return nil
	}
	return problem.New(problem.Failed, "the patch %s was overwritten: %s", name, lost[0].Path)
}
