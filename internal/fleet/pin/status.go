package pin

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/policy"
)

// State says how a pin stands on an object.
type State int

// The states.
const (
	Holds State = iota
	// Outdated holds too, but the owner has changed its mind about a value that the pin overrides.
	Outdated
	// Lapsed has given way to the owner.
	Lapsed
	// Drifted is a mark that no policy acts on.
	Drifted
	// OtherVersion is the pin of another text than the one in hand.
	OtherVersion
)

// A Standing is what status says of one pin on one object.
type Standing struct {
	State State
	// Detail is empty if there is nothing to add.
	Detail string
	// Record has only the mark where the policy is gone, or cannot be read.
	Record
}

// An Inspection is a planner.Inspection that also has a step for each pin that it means. Standing judges those.
type Inspection planner.Inspection

// Plan leaves out the steps that would call a pinned patch absent.
func (i Inspection) Plan(server planner.Server, snapshot planner.Snapshot) planner.Plan {
	plan, subjects := planner.Inspection(i).Plan(server, snapshot), i
	if len(subjects) == 0 {
		subjects = Inspection{nil}
	}
	for _, mark := range marks.PinsOn(snapshot.Live) {
		at := slices.IndexFunc(subjects, func(subject planner.Subject) bool { return standsFor(subject, mark) })
		if at < 0 {
			continue
		}
		plan.Steps = slices.DeleteFunc(plan.Steps, func(step *planner.Step) bool {
			return step.Subject == subjects[at] && !step.Pinned && (!step.Presence.Carried || step.Identity.Manager == mark.Manager && step.Record == nil)
		})
		plan.Steps = append(plan.Steps, &planner.Step{Subject: subjects[at], Identity: mark.Identity(), Pinned: true})
	}
	return plan
}

// Standing judges a pinned step of an Inspection. A user who may not read policies still learns what the object remembers.
func (ps *Pins) Standing(ctx context.Context, live *unstructured.Unstructured, step *planner.Step) Standing {
	mark := markIn(marks.PinsOn(live), step)
	s := standingIn(undo.ContentOf(live), mark)
	s.Mark = mark
	p := ps.behind(mark, object.RefOf(live))
	if p != nil {
		s.Record = p.Record
	}
	switch patch, hasText := step.Subject.(*planner.Patch); {
	case ps.loadErr != nil:
		if s.Detail != "" {
			s.Detail += "; "
		}
		s.Detail += "its policy could not be read, so it is judged by what the object remembers; allow list on mutatingadmissionpolicies and their bindings"
	case p == nil || !p.isBound:
		s.State, s.Detail = Drifted, "no policy holds it, since the policy or its binding was deleted, or the mark is a copy; apply the patch again with --pin, or revert it"
	case !ps.selectsNamespaceOf(ctx, p.Scope, object.RefOf(live)):
		s.State, s.Detail = Drifted, "its namespace no longer matches "+p.Scope.NamespaceSelector+", so the owner's next write wins; revert the patch there"
	case hasText && len(patch.Body) > 0 && !p.hasTextOf(patch):
		s.State, s.Detail = OtherVersion, "has another version of the patch pinned; kpatch diff shows the difference"
	case s.State == Holds && !p.Reach.covers(object.RefOf(live)):
		s.Detail = "the pin does not cover an object that is created anew, since its last run did not succeed, or was for a later version; apply the patch again"
	}
	return s
}

// PatchedFields is Plan.PatchedFields for a pinned step. A pin that holds knows only of the fields in which it differs from the owner.
// One that has lapsed remembers none, so its policy says which it would change.
func (ps *Pins) PatchedFields(plan planner.Plan, step *planner.Step) []planner.PatchedField {
	mark := markIn(marks.PinsOn(plan.Live), step)
	// Standing reports a memory that cannot be read.
	memory, _, _ := policy.Read(plan.Before.Content, mark.Memory)
	changes, hasLapsed := memory.Changes(plan.Before.Content), memory.Lapsed != ""
	if p := ps.behind(mark, plan.Ref); p != nil && hasLapsed {
		changes = policy.Unchanged(p.Fields, plan.Before.Content)
	}
	var listed []planner.PatchedField
	for _, change := range changes {
		listed = append(listed, planner.PatchedField{Path: change.Field, Earlier: change.Owner, Wanted: change.Pinned, Live: change.Live, WantedUnknown: hasLapsed})
	}
	return listed
}

// selectsNamespaceOf gives a namespace that cannot be read the benefit of the doubt.
func (ps *Pins) selectsNamespaceOf(ctx context.Context, scope Scope, ref object.Ref) bool {
	name := cmp.Or(ref.Namespace, ref.Name)
	selector, err := labels.Parse(scope.NamespaceSelector)
	if err != nil || selector.Empty() {
		return true
	}
	set, err := ps.namespaces.Get(name, func() (map[string]string, error) {
		namespace, err := ps.store.client.Get(cluster.RetryBriefly(ctx), cluster.Namespaces, "", name)
		if err != nil {
			return nil, err
		}
		return namespace.GetLabels(), nil
	})
	return err != nil || selector.Matches(labels.Set(set))
}
