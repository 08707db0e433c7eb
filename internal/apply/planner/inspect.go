package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/problem"
)

// Inspection looks some patches up on an object, or with none all that it carries. Its plan has a step for each, and writes nothing.
type Inspection []Subject

// Presence is what an object shows of a patch.
type Presence struct {
	// Carried is set when the patch is on the object, and Lost when its record is not, or cannot be read.
	Carried, Lost bool
	// Outdated is set when the object has another version of the patch than the one in hand.
	Outdated bool
	Applied  time.Time
	Drifts   []undo.Drift
	// PatchSet and Reason are from the record.
	PatchSet, Reason string
	// Caveat says why the patch can only be judged by what it owns, or is nil.
	Caveat error
}

// Plan finds out how each of the patches stands.
func (i Inspection) Plan(server Server, snapshot Snapshot) Plan {
	d := newDraft(server, snapshot)
	d.Steps = stepsFor(d.Before, scalingOnObject(server, i.subjects()))
	for _, step := range d.Steps {
		if !IsGroup(step.Subject) {
			d.run.Insert(step.Identity.Manager)
		}
		if len(i) == 0 {
			step.Subject = nil
		}
	}
	for _, step := range where(d.Steps, func(step *Step) bool { return step.Err == nil }) {
		d.inspect(step)
	}
	return d.Plan
}

func (i Inspection) subjects() []Subject {
	if len(i) == 0 {
		return []Subject{AllPatches{}}
	}
	return i
}

// inspect gives a step its record and its Presence.
func (d *draft) inspect(step *Step) {
	manager := step.Identity.Manager
	step.Record = d.Before.Recover(manager, d.Ref.APIVersion)
	unreached, isNeedless := d.inspectDependent(step)
	if step.Record == nil && step.Err == nil && step.hasText() {
		isNeedless = d.inspectOneShots(step) || isNeedless
	}
	if given, ok := step.Subject.(*Patch); ok && !given.isEmpty() && isUnrecorded(d.Snapshot, step) {
		isNeedless = d.holdsDirectly(given)
	}
	step.Presence = Presence{
		Carried: isNeedless || hasPatch(d.Before, manager), Lost: !isNeedless && d.Before.Record(manager) == nil,
		Caveat: cmp.Or(d.Before.Damage(manager), d.Unreadable[manager]),
	}
	if step.Record == nil {
		return
	}
	p := &step.Presence
	p.Applied, p.PatchSet, p.Reason, p.Drifts = step.Record.Time, step.Record.PatchSet, step.Record.Reason, d.Before.Drifted(step.Record)
	p.Outdated = len(p.Drifts) == 0 && d.isOutdated(step)
	for _, path := range unreached {
		// A field that a controller consumes cannot drift.
		if !d.isRequest(path) && !slices.ContainsFunc(p.Drifts, func(known undo.Drift) bool { return path.Within(known.Path) }) {
			p.Drifts = append(p.Drifts, undo.Drift{Path: path, Managers: d.Before.Owners.Within(path).Without(step.Record.Owner()).Managers()})
		}
	}
}

func (s *Step) hasText() bool { return s.patch != nil && !s.patch.isEmpty() }

// isOutdated reports whether the object has another version of a patch, so that applying the one in hand would write.
// Where the digests cannot tell, it plans the patch as apply would.
func (d *draft) isOutdated(step *Step) bool {
	if step.Record.Lost || !step.hasText() || expand.SamePatch(step.Record.Digest, expand.Digest(step.patch.Patch, d.Ref.APIVersion)) {
		return false
	}
	patch := *step.patch
	patch.Identity, patch.NoUndo, patch.ReplaceUnready = step.Identity, false, false
	planned := newStep(&patch)
	err := newDraft(d.server, d.Snapshot).apply(planned)
	if problem.ClassOf(err) == problem.Cluster {
		// A dry run needs the permission to patch. Without it, the digest decides if there is one, and otherwise the text.
		return step.Record.Digest != "" || !expand.DependsOnObject(patch.Patch) && !patch.showsIn(d.Before.Content)
	}
	return planned.Changed || err != nil
}

// showsIn judges a patch by its text alone, for when its record cannot.
func (p *Patch) showsIn(content map[string]any) bool {
	return kinds.Resembles(fields.Plain(p.Body), content)
}

// PatchedField is one field that a patch names: as it was, as the patch left it, and as it is. A Secret's values are masked.
type PatchedField struct {
	Path                  string
	Earlier, Wanted, Live fields.Cell
	// EarlierUnknown and WantedUnknown are set where the record does not have the value.
	EarlierUnknown, WantedUnknown bool
	// Managers own the field now.
	Managers []string
}

// PatchedFields lists the fields of a step of an Inspection. Of a map or list entry that the patch removed, it gives the whole.
func (p Plan) PatchedFields(step *Step) []PatchedField {
	if step.Record == nil {
		return nil
	}
	var listed []PatchedField
	var last fields.Path
	for _, f := range step.Record.Fields {
		isWhole := f.Form == fields.Leaf || f.Intent == undo.Remove || f.IsValue()
		switch {
		case !f.Asked() || !isWhole || f.Path.IsKey() || last != "" && f.Path.Within(last):
		case f.Text != nil && len(f.Text.Parts()) > 0:
			listed = append(listed, p.patchedParts(f)...)
		default:
			listed, last = append(listed, p.patchedField(step.Record, f)), f.Path
		}
	}
	return listed
}

// patchedParts lists the places that a patch has edited inside a string. Once the edit no longer holds, the live value is the whole string.
func (p Plan) patchedParts(f undo.Field) []PatchedField {
	var listed []PatchedField
	holds := f.HoldsIn(p.Before.Content)
	for _, part := range f.Text.Parts() {
		live := part.After
		if !holds {
			live = fields.ValueAt(p.Before.Content, f.Path)
		}
		listed = append(listed, PatchedField{
			Path:    f.Path.String() + " " + part.Path,
			Earlier: p.masked(f.Path, part.Before), Wanted: p.masked(f.Path, part.After), Live: p.masked(f.Path, live),
			Managers: p.Before.Owners[f.Path].Managers(),
		})
	}
	return listed
}

func (p Plan) patchedField(record *undo.Record, f undo.Field) PatchedField {
	live := fields.ValueAt(p.Before.Content, f.Path)
	earlier, known := record.ValueBefore(f.Path)
	if f.Text != nil && live.Present {
		earlier, f.After = textsAround(f.Text, live)
		known = true
	}
	shown := func(cell fields.Cell) fields.Cell {
		switch {
		case cell.Sum == "":
		case cell.Equal(live):
			cell = live
		case p.masks():
			// A hash would let a reader test guesses.
			return fields.Holding(object.Mask)
		}
		return p.masked(f.Path, cell)
	}
	return PatchedField{
		Path: f.Path.String(), Earlier: shown(earlier), Wanted: shown(f.After), Live: shown(live),
		EarlierUnknown: f.Unknown || !known && earlier.Sum == "", WantedUnknown: record.ValuesMissing && f.Intent != undo.Remove || record.Lost,
		Managers: p.Before.Owners.Within(f.Path).Managers(),
	}
}

// Verify returns an error if a later read of the object no longer has what one of the patches asked for.
func (p Plan) Verify(live *unstructured.Unstructured) error {
	content := undo.ContentOf(live)
	for _, step := range p.Steps {
		if step.Direct != nil && isForStatus(step.patch) && !step.patch.isOnce() {
			lost := pathsWhere(step.Direct.record.Fields, func(f *undo.Field) bool { return f.Asked() && !f.HoldsIn(live.Object) })
			if len(lost) > 0 {
				return problem.New(problem.Failed, "the patch %s was overwritten: %s", step.Identity.Name, lost[0])
			}
		}
		if step.Record != nil && step.Record.Lost && step.patch != nil && !step.patch.showsIn(content) {
			return problem.New(problem.Failed, "the patch %s was overwritten, and its undo record is gone, as happens under kubectl replace or rollout undo", step.Identity.Name)
		}
		if step.Record == nil || !step.Record.ValuesMissing && step.Record.Holds(content) {
			continue
		}
		state, err := undo.Load(live)
		if err != nil {
			return problem.New(problem.Failed, "%w", err)
		}
		if drifts := state.Drifted(step.Record); len(drifts) > 0 {
			return problem.New(problem.Failed, "the patch %s was overwritten: %s", step.Identity.Name, describeDrifts(state, drifts))
		}
	}
	return nil
}

func describeDrifts(state undo.State, drifts []undo.Drift) string {
	var parts []string
	for _, drift := range drifts[:min(len(drifts), listedPaths)] {
		if len(drift.Managers) == 0 {
			parts = append(parts, fmt.Sprintf("%s was changed or removed, and no manager owns it", drift.Path))
		} else {
			parts = append(parts, fmt.Sprintf("%s by %s", drift.Path, listWriters(state, drift.Managers)))
		}
	}
	return strings.Join(parts, "; ")
}

// PatchOf returns the name of the patch that a manager of the object stands for, or "" if it is no patch.
func (s Snapshot) PatchOf(manager string) string { return nameToContinue(s.Before, manager) }

// listWriters spells managers for a message. One that is a patch goes by its name.
func listWriters(state undo.State, managers []string) string {
	writers := make([]string, len(managers))
	for i, manager := range managers {
		writers[i] = listManagers([]string{manager})
		if name := nameToContinue(state, manager); name != "" {
			writers[i] = "the patch " + name
		}
	}
	return strings.Join(writers, " and ")
}
