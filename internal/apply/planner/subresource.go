package planner

import (
	"errors"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// A patch for a subresource takes one of three roads.
//
// Scale stands for one field of the object. kpatch patches that field itself, so that one write changes it and stores the undo record.
// Resize is planned and recorded like any other patch to a Pod, and only its write differs.
// Status gets a direct write, which keeps no record: see direct.go. So does scale, for a user who may patch nothing else.

func isForStatus(patch *Patch) bool { return patch.Subresource == manifest.Status }

func scales(patch *Patch) bool { return patch.Subresource == manifest.Scale && !patch.isEmpty() }

func resizes(patch *Patch) bool { return patch.Subresource == manifest.Resize }

func isForStatusOrScale(patch *Patch) bool { return isForStatus(patch) || scales(patch) }

func (r Request) namesSubresource() bool {
	return slices.ContainsFunc(r.Apply, isForStatusOrScale) || slices.ContainsFunc(r.Revert, func(subject Subject) bool {
		patch, hasText := subject.(*Patch)
		return hasText && scales(patch)
	})
}

// planWithSubresources plans the write to the object itself, and then the direct writes.
func (r Request) planWithSubresources(server Server, snapshot Snapshot) Plan {
	planWith := func(isDirect func(*Patch) bool) *draft {
		own := r
		own.Revert, own.Apply = scalingOnObject(server, r.Revert), scalingOnObject(server, slices.DeleteFunc(slices.Clone(r.Apply), isDirect))
		return own.planObject(server, snapshot)
	}
	if !slices.ContainsFunc(r.Apply, scales) {
		return planWith(isForStatus).thenDirectly(where(r.Apply, isForStatus))
	}
	switch path, err := server.ReplicasPath(); {
	case apierrors.IsForbidden(err) || apierrors.IsNotFound(err):
		// The definition cannot be read, so the field that scale stands for is unknown.
	case err != nil:
		return Plan{Snapshot: snapshot, Err: err}
	case path == nil:
		return Plan{Snapshot: snapshot, Err: problem.New(problem.Invalid, "this kind has no scale subresource; patch its own field for the replicas instead")}
	default:
		if d := planWith(isForStatus); !isForbidden(d.Plan) {
			return d.thenDirectly(where(r.Apply, isForStatus))
		}
	}
	return planWith(isForStatusOrScale).thenDirectly(where(r.Apply, isForStatusOrScale))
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

// isForbidden reports whether a plan has failed because the user may not patch the object.
func isForbidden(plan Plan) bool {
	err := plan.Err
	for _, step := range plan.Steps {
		err = errors.Join(err, step.Err)
	}
	return apierrors.IsForbidden(err)
}

// checkResize makes sure that an expanded patch changes a Pod's sizes if it says so, and nothing else, and otherwise leaves them alone.
func checkResize(t *trial) error {
	isPod, isResize := kinds.IsPod(t.Ref.GroupKind()), resizes(t.patch)
	if !isPod && isResize {
		return t.errorAt("", problem.Invalid, "only a Pod has the resize subresource; leave it out, and patch the resources in the pod template")
	}
	if !isPod {
		return nil
	}
	before := kinds.SizesOf(t.unpatched.Content)
	if isResize && !fields.Equal(before.On(t.sent), t.unpatched.Content) {
		return t.errorAt("", problem.Invalid, "the resize subresource changes only the resources and resizePolicy of the containers that a Pod has; "+
			"check their names, and put the rest in a patch of its own")
	}
	if !isResize && kinds.Resizes(t.unpatched.Content, t.sent) {
		return t.errorAt(fields.At("spec", "containers"), problem.Invalid, "a Pod's resources change only through its resize subresource; pass --subresource resize")
	}
	return nil
}
