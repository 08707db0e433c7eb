package planner

import (
	"errors"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// The scale subresource stands for one field of the object. kpatch patches that field itself, so that one write
// changes it and stores the undo record. Only a user who may not do so gets a direct write to the subresource.

func isForStatus(patch *Patch) bool { return patch.Subresource == manifest.Status }

func scales(patch *Patch) bool { return patch.Subresource == manifest.Scale && !patch.isEmpty() }

// planOwnWrite plans all of a request that changes the object itself, and returns the patches that are left for direct writes.
func planOwnWrite(server Server, snapshot Snapshot, request Request) (Plan, []*Patch) {
	without := func(isDirect func(*Patch) bool) (Plan, []*Patch) {
		own := request
		own.Revert, own.Apply = scalingOnObject(server, request.Revert), scalingOnObject(server, slices.DeleteFunc(slices.Clone(request.Apply), isDirect))
		return planRecorded(server, snapshot, own), where(request.Apply, isDirect)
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

// scalingOnObject rewrites the patches for the scale subresource as patches to the object itself.
// One that cannot be rewritten keeps only its identity, which is enough to find its record.
func scalingOnObject[S Subject](server Server, subjects []S) []S {
	replicasPath := sync.OnceValues(server.ReplicasPath)
	rewritten := slices.Clone(subjects)
	for i, subject := range subjects {
		if patch, ok := Subject(subject).(*Patch); ok && scales(patch) {
			copied := *patch
			copied.given, copied.Patch = patch, &manifest.Patch{Body: map[string]any{}, At: patch.At}
			if path, _ := replicasPath(); path != nil {
				copied.Patch = patch.ScalingAt(path)
			}
			rewritten[i] = Subject(&copied).(S)
		}
	}
	return rewritten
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
