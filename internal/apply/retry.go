package apply

import (
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
)

// This file decides what to try again, and how. Nothing in it makes a request.

// immediateRetries is how many retries follow each other at once. Later ones back off.
const immediateRetries = 4

var errBusy = problem.New(problem.TimedOut, "other writers kept changing the object until the time ran out; try a longer --timeout")

// guard keeps a write from landing on another object than the one that was read.
type guard struct {
	live *unstructured.Unstructured
	// byContent lets status change meanwhile, so that a busy object cannot starve the write.
	byContent bool
}

// guardFor guards by version at first, and after two stale versions by content. The server does not say why a test of
// content has failed, so every other attempt goes back to the version, and hears the real reason.
func guardFor(plan planner.Plan, live *unstructured.Unstructured, attempt int) guard {
	return guard{live: live, byContent: attempt%2 == 0 && attempt >= 2 && fields.TracksOwners(live) && !needsExactVersion(plan)}
}

func (g guard) around(operations ...cluster.Operation) []cluster.Operation {
	if !g.byContent {
		return append([]cluster.Operation{{Op: "replace", Path: "/metadata/resourceVersion", Value: g.live.GetResourceVersion()}}, operations...)
	}
	var tests []cluster.Operation
	for _, key := range []string{"uid", "managedFields"} {
		v := fields.ValueAt(g.live.Object, fields.At("metadata", key)).Value
		tests = append(tests, cluster.Operation{Op: "test", Path: "/metadata/" + key, Value: v})
	}
	for pointer, v := range sections(g.live.Object) {
		tests = append(tests, cluster.Operation{Op: "test", Path: pointer, Value: v})
	}
	return append(tests, operations...)
}

// A reply is what the answer to a guarded write means.
type reply int

const (
	landed reply = iota
	// guardFailed means that the object was not as expected, so it is to be read again. If the answer to a first sending was lost,
	// what the guard has met may be this very write.
	guardFailed
	// refused means that the server has certainly not written, and would say the same again.
	refused
	// unanswered leaves open whether the write has landed.
	unanswered
)

func (g guard) interpret(err error) reply {
	switch status, answered := cluster.Status(err); {
	case err == nil:
		return landed
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err) || g.byContent && apierrors.IsInvalid(err):
		return guardFailed
	case answered && (status.Code < 500 || cluster.IsRejection(err)):
		return refused
	}
	return unanswered
}

// needsExactVersion reports whether a plan holds only for the very version that it was made on.
func needsExactVersion(plan planner.Plan) bool {
	hasPrecondition := func(step *planner.Step) bool {
		patch, hasText := step.Subject.(*planner.Patch)
		return hasText && !step.Reverts && patch.ResourceVersion != ""
	}
	// Companions are tied to a version, and a replacement depends on the Job's status.
	hasCompanions := plan.Ref.IsSecret() || len(plan.Before.WithCompanions())+len(plan.After.WithCompanions()) > 0
	return hasCompanions || plan.Replaces || slices.ContainsFunc(plan.Steps, hasPrecondition)
}

// holdsOn reports whether a plan holds for a later read of its object, and returns the snapshot of that.
// Most plans hold for any version with the same content, owners and records.
func holdsOn(plan planner.Plan, latest *unstructured.Unstructured) (planner.Snapshot, bool) {
	if latest.GetResourceVersion() == plan.Live.GetResourceVersion() {
		return plan.Snapshot, true
	}
	fresh, err := planner.NewSnapshot(latest, plan.Secrets)
	return fresh, err == nil && latest.GetUID() == plan.Live.GetUID() && !needsExactVersion(plan) && fresh.Before.SameAs(plan.Before)
}

// showsWrite reports whether a read of the object, or its failure, shows that a plan's unconfirmed write has landed.
func showsWrite(plan planner.Plan, read *unstructured.Unstructured, readErr error) bool {
	if readErr != nil {
		// The write may have removed the last finalizer, and so let the object go.
		return problem.ClassOf(readErr) == problem.NotFound && releasesDeletion(plan)
	}
	latest, err := undo.Load(read)
	return err == nil && read.GetUID() == plan.Live.GetUID() && (latest.ShowsWrite(plan.Before, plan.After) || showsOneShots(plan, latest))
}

// showsOneShots is for the write of a plan that changes no record, and so leaves no trace but its values.
func showsOneShots(plan planner.Plan, latest undo.State) bool {
	var oneShots []undo.Field
	for _, step := range plan.Steps {
		if step.Changed && !plan.After.HasSameRecord(plan.Before, step.Identity.Manager) {
			return false
		}
		oneShots = append(oneShots, step.OneShots...)
	}
	return len(oneShots) > 0 && !slices.ContainsFunc(oneShots, func(f undo.Field) bool { return !f.HoldsIn(latest.Content) })
}

// releasesDeletion reports whether a plan removes the last finalizer of an object that is being deleted.
func releasesDeletion(plan planner.Plan) bool {
	held := fields.ValueAt(plan.After.Content, fields.At("metadata", "finalizers")).Present
	return plan.Live.GetDeletionTimestamp() != nil && len(plan.Live.GetFinalizers()) > 0 && !held
}
