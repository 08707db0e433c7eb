package planner

import (
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// The scale subresource stands for one field of the object. kpatch patches that field itself, so that one write
// changes it and stores the undo record. Only a user who may not do so gets a direct write to the subresource.

func isForStatus(patch *Patch) bool { return patch.Subresource == manifest.Status }

func scales(patch *Patch) bool { return patch.Subresource == manifest.Scale && len(patch.Body) > 0 }

// planOwnWrite plans all of a request that changes the object itself, and returns the patches that are left for direct writes.
func planOwnWrite(server Server, snapshot Snapshot, request Request) (Plan, []*Patch) {
	without := func(isDirect func(*Patch) bool) (Plan, []*Patch) {
		recorded := slices.DeleteFunc(slices.Clone(request.Apply), isDirect)
		plan := withScaling(server, slices.Concat(request.Revert, recorded), func(respelt map[*Patch]*Patch) Plan {
			own := request
			own.Revert, own.Apply = replaced(request.Revert, respelt), replaced(recorded, respelt)
			return planRecorded(server, snapshot, own)
		})
		return plan, where(request.Apply, isDirect)
	}
	if !slices.ContainsFunc(request.Apply, scales) {
		return without(isForStatus)
	}
	directly, err := mustScaleDirectly(server)
	if err != nil {
		return Plan{Snapshot: snapshot, Err: err}, nil
	}
	if !directly {
		if plan, direct := without(isForStatus); !isForbidden(plan) {
			return plan, direct
		}
	}
	return without(func(patch *Patch) bool { return isForStatus(patch) || scales(patch) })
}

// withScaling plans with the patches for the scale subresource respelt for the object, and returns steps that name the originals.
// A patch that cannot be respelt keeps only its identity, which is enough to find its record.
func withScaling(server Server, patches []*Patch, makePlan func(respelt map[*Patch]*Patch) Plan) Plan {
	if !slices.ContainsFunc(patches, scales) {
		return makePlan(nil)
	}
	path, _ := server.ReplicasPath()
	respelt, originals := map[*Patch]*Patch{}, map[*Patch]*Patch{}
	for _, patch := range where(patches, scales) {
		copied := *patch
		copied.Patch = &manifest.Patch{Body: map[string]any{}, At: patch.At}
		if path != nil {
			copied.Patch = patch.ScalingAt(path)
		}
		respelt[patch], originals[&copied] = &copied, patch
	}
	plan := makePlan(respelt)
	for i, step := range plan.Steps {
		if original := originals[step.Patch]; original != nil {
			plan = plan.editStep(i, func(step *Step) { step.Patch = original })
		}
	}
	return plan
}

// replaced returns patches with those that have a replacement exchanged for it.
func replaced(patches []*Patch, replacements map[*Patch]*Patch) []*Patch {
	result := slices.Clone(patches)
	for i, patch := range result {
		if replacement := replacements[patch]; replacement != nil {
			result[i] = replacement
		}
	}
	return result
}

// mustScaleDirectly reports whether the field that scale stands for is unknown, because the definition cannot be read.
func mustScaleDirectly(server Server) (bool, error) {
	path, err := server.ReplicasPath()
	switch {
	case apierrors.IsForbidden(err) || apierrors.IsNotFound(err):
		return true, nil
	case err == nil && path == nil:
		return false, problem.New(problem.Invalid, "this kind has no scale subresource; patch its own field for the replicas instead")
	}
	return false, err
}

// isForbidden reports whether a plan has failed because the user may not patch the object.
func isForbidden(plan Plan) bool {
	err := plan.Err
	for _, step := range plan.Steps {
		err = errors.Join(err, step.Err)
	}
	return apierrors.IsForbidden(err)
}

func where[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !keep(item) })
}
