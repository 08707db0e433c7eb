package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// write is the writeFunc of a commit. It first finishes any write that an earlier run left half done.
func (e Engine) write(ctx context.Context, r Result, attempt int) (Result, bool) {
	var err error
	if r.Before.Pending != nil {
		if r, err = e.finishPending(ctx, r); err != nil || !r.Changes() {
			return r.failed(err), false
		}
		r = r.rebased()
	}
	direct := slices.IndexFunc(r.Steps, func(step *planner.Step) bool { return step.DirectWrite() != nil })
	switch {
	case r.footing == unplanned:
		return r, true
	case !r.Changes():
		return r, false
	case direct >= 0:
		return e.writeDirectly(ctx, r, r.Steps[direct])
	case !r.ChangesObject():
		r.Outcome = Written
		return r, false
	case r.Replaces:
		return e.replaceJob(ctx, r)
	}
	if r, err = e.createCompanions(ctx, r); err != nil {
		return r.failed(err), false
	}
	guard := guardFor(r.Plan, r.Live, attempt)
	answer, err := e.send(ctx, r, guard)
	switch {
	case err == nil:
		r.Latest = answer
		return e.finish(ctx, r, answer), false
	case guard.refused(err):
		// What the guard has met may be this very write, if the answer to its first sending was lost.
		r.Outcome = Unconfirmed
		return r, true
	case !isCertainlyUnwritten(err):
		r.Outcome = Unconfirmed
	}
	return r.failed(err), false
}

// isCertainlyUnwritten reports whether the server has said for certain that it did not write.
func isCertainlyUnwritten(err error) bool {
	status, answered := cluster.Status(err)
	return answered && (status.Code < 500 || cluster.IsRejection(err))
}

// send makes the write that changes the values and the records.
func (e Engine) send(ctx context.Context, r Result, guard guard) (*unstructured.Unstructured, error) {
	config, manager, err := r.ServerSideApply()
	if err != nil {
		return nil, err
	}
	if config != nil && !guard.byContent {
		return e.Client.Apply(ctx, r.Resource, config, cluster.WriteOptions{Manager: manager})
	}
	content, managedFields, err := r.PendingContent()
	if err != nil {
		return nil, err
	}
	return e.patch(ctx, r, "", guard.around(firstOperations(r.Live, content, managedFields)...))
}

func (e Engine) patch(ctx context.Context, r Result, subresource manifest.Subresource, operations []cluster.Operation) (*unstructured.Unstructured, error) {
	options := cluster.WriteOptions{Manager: undo.PendingManager, Subresource: string(subresource)}
	return e.Client.Patch(ctx, r.Resource, r.Ref.Namespace, r.Ref.Name, operations, options)
}

// finish follows a write that has landed. answer is the object as that write left it, or nil if that is not known.
func (e Engine) finish(ctx context.Context, r Result, answer *unstructured.Unstructured) Result {
	r.Outcome = Written
	var unkept error
	if answer != nil && !r.ReleasesDeletion() {
		unkept = r.CheckKept(answer)
	}
	_, resizes := undo.DueResize(r.Latest)
	r, err := e.finishPending(ctx, r)
	switch {
	case resizes && err != nil:
		r.Err = fmt.Errorf("the undo record is written, but the resize is not finished; run the command again, or revert: %w", classify(err))
	case resizes:
		r = e.correctRecords(ctx, r, r.Latest)
	case r.ReleasesDeletion():
		r.Plan = r.WithNote("was being deleted, and has no finalizer left to hold it")
	case unkept != nil:
		r.Err = unkept
	case err != nil:
		r.Err = fmt.Errorf("the values are written, but their owners are not; run the command again to finish: %w", err)
	case r.After.HasOwners() && !fields.TracksOwners(r.Latest):
		r.Err = planner.OwnersLost()
	case answer != nil && r.CheckRestored(answer) != nil:
		r = e.putBack(ctx, r, r.CheckRestored(answer))
	case answer != nil:
		r = e.correctRecords(ctx, r, answer)
	}
	return r
}

// finishPending does all that a pending note asks for, whoever wrote it.
// A resize that the server refuses does not keep the note in place, or the Pod could never be patched again.
func (e Engine) finishPending(ctx context.Context, r Result) (Result, error) {
	var resizeErr error
	if kinds.IsPod(r.Ref.GroupKind()) {
		r, resizeErr = e.whilePending(ctx, r, manifest.Resize, dueResize)
	}
	if resizeErr != nil && !cluster.IsRejection(resizeErr) {
		return r, resizeErr
	}
	r, err := e.whilePending(ctx, r, "", r.handOutOwners)
	return r, cmp.Or(resizeErr, err)
}

func dueResize(pod *unstructured.Unstructured) ([]cluster.Operation, error) {
	if sizes, due := undo.DueResize(pod); due {
		return resizeOperations(pod, sizes), nil
	}
	return nil, nil
}

// handOutOwners returns the second of two writes, which sets the owners and deletes the note of them.
func (r Result) handOutOwners(live *unstructured.Unstructured) ([]cluster.Operation, error) {
	entries, noteKey, err := r.After.Home.Finish(live, metav1.Now())
	operations := []cluster.Operation{{Op: "add", Path: "/metadata/managedFields", Value: entries}}
	if noteKey != "" {
		operations = append(operations, cluster.Operation{Op: "remove", Path: "/metadata/annotations/" + pointerEscaper.Replace(noteKey)})
	}
	return operations, err
}

// whilePending sends a JSON patch that follows from the object's pending note, until it lands or is no longer needed.
func (e Engine) whilePending(ctx context.Context, r Result, subresource manifest.Subresource,
	operationsOn func(*unstructured.Unstructured) ([]cluster.Operation, error),
) (Result, error) {
	for attempt := 0; isPending(r.Latest); attempt++ {
		operations, err := operationsOn(r.Latest)
		if err != nil || operations == nil {
			return r, err
		}
		guard := guardFor(r.Plan, r.Latest, attempt)
		answer, err := e.patch(ctx, r, subresource, guard.around(operations...))
		if err == nil {
			r.Latest = answer
			return r, nil
		}
		if !isCertainlyUnwritten(err) {
			return r, err
		}
		// When somebody else has made this write, the removal fails before the version is looked at. So any refusal may be staleness.
		fresh, readErr := e.reread(ctx, r)
		if readErr != nil || fresh.Latest.GetResourceVersion() == r.Latest.GetResourceVersion() && !guard.byContent {
			return r, err
		}
		r = fresh
		if !mayRetry(ctx, attempt) {
			return r, errBusy()
		}
	}
	return r, nil
}

func isPending(live *unstructured.Unstructured) bool {
	_, pending := undo.NoteOn(live)
	return pending
}

// putBack follows a revert that the server has not carried out, although its dry run passed. It brings the patch and its record back.
func (e Engine) putBack(ctx context.Context, r Result, cause error) Result {
	if r.isPutBack {
		return r.failed(cause)
	}
	back := e.PlanRollback(ctx, &r)
	back.isPutBack = true
	if back = e.Commit(ctx, back); back.Err != nil {
		return r.failed(errors.Join(cause, problem.New(problem.Failed, "its undo record could not be written back: %w", back.Err)))
	}
	r.Latest, r.Outcome = back.Latest, NotWritten
	return r.failed(cause)
}

// correctRecords makes the records match the server's answer, where a webhook answered the write otherwise than its dry run.
func (e Engine) correctRecords(ctx context.Context, r Result, answer *unstructured.Unstructured) Result {
	var amended []*undo.Record
	r.Plan, amended = r.AsStored(undo.ContentOf(answer))
	if len(amended) == 0 {
		return r
	}
	corrected := e.Commit(ctx, e.Plan(ctx, r.Resource, r.Latest, planner.Correction(amended)))
	r.Latest, r.Err = corrected.Latest, corrected.Err
	return r
}
