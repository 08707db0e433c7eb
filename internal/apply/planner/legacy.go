package planner

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
)

// This file serves the callers that do not use a Subject yet, and goes with the last of them.

// Pruning gives way to Prune.
type Pruning struct {
	Files      *manifest.Files
	OutOfReach []*manifest.Patch
}

// Carries gives way to marks.Carries.
func Carries(metadata *unstructured.Unstructured, identities ...object.Identity) bool {
	return marks.Carries(metadata, identities...)
}

// CarriesNearName gives way to marks.CarriesNearName.
func CarriesNearName(metadata *unstructured.Unstructured, wanted []object.Identity) bool {
	return marks.CarriesNearName(metadata, wanted)
}

func fromLegacy(subjects []Subject, originals map[Subject]*Patch) []Subject {
	var typed []Subject
	for _, subject := range subjects {
		if p, ok := subject.(*Patch); ok {
			switch {
			case p.Pruning != nil:
				subject = &Prune{SetMembers: SetMembers{Set: p.PatchSet}, Files: p.Pruning.Files, OutOfReach: p.Pruning.OutOfReach, TakeOver: p.TakeOver}
			case p.All && p.PatchSet != "":
				subject = &SetMembers{Set: p.PatchSet}
			case p.All:
				subject = AllPatches{}
			case p.Body == nil:
				subject = &ByName{Identity: p.Identity, At: p.At}
			}
			if originals != nil {
				originals[subject] = p
			}
		}
		typed = append(typed, subject)
	}
	return typed
}

func toLegacy(plan Plan, originals map[Subject]*Patch) Plan {
	for _, step := range plan.Steps {
		if original := originals[step.Subject]; original != nil {
			step.Subject = original
		}
		step.Patch, _ = step.Subject.(*Patch)
	}
	return plan
}

// Presence gives way to Step.Presence.
func (p Plan) Presence(step *Step) Presence { return step.Presence }
