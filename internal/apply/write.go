package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// write tries once to write the plan. It reports stale when the object is no longer the one that the plan rests on.
// It first finishes any write that an earlier run left half done.
func (s *session) write(ctx context.Context, attempt int) (stale bool, err error) {
	if s.Before.Pending != nil {
		if err := s.finishPending(ctx); err != nil || !s.Changes() {
			return false, err
		}
		s.rebase()
	}
	switch direct := s.nextDirectStep(); {
	case s.state == unplanned:
		return true, nil
	case !s.Changes():
		return false, nil
	case direct != nil:
		return s.writeDirectly(ctx, direct)
	case !changesObject(s.Plan):
		s.Outcome = Written
		return false, nil
	case s.Replaces:
		return s.replaceJob(ctx)
	}

	if err := s.companions.create(ctx); err != nil {
		return false, err
	}
	guard := guardFor(s.Plan, s.Live, attempt)
	answer, err := s.send(ctx, guard)
	switch guard.interpret(err) {
	case landed:
		s.Latest = answer
		return false, s.finish(ctx, answer)
	case guardFailed:
		s.Outcome = Unconfirmed
		return true, nil
	case unanswered:
		s.Outcome = Unconfirmed
	}
	return false, err
}

// send makes the write that changes the values and the records: a server-side apply, or the first of two JSON patches.
func (s *session) send(ctx context.Context, guard guard) (*unstructured.Unstructured, error) {
	config, err := applyConfiguration(s.Plan)
	if err != nil {
		return nil, err
	}
	if config != nil && !guard.byContent {
		return s.engine.Client.Apply(ctx, s.Resource, config, cluster.WriteOptions{Manager: s.Write.Applier})
	}
	content, managedFields, err := pendingContent(s.Plan)
	if err != nil {
		return nil, err
	}
	return s.patch(ctx, "", guard.around(firstOperations(s.Live, content, managedFields)...))
}

func (s *session) patch(ctx context.Context, subresource manifest.Subresource, operations []cluster.Operation) (*unstructured.Unstructured, error) {
	options := cluster.WriteOptions{Manager: undo.PendingManager, Subresource: string(subresource)}
	return s.engine.Client.Patch(ctx, s.Resource, s.Ref.Namespace, s.Ref.Name, operations, options)
}

// finish follows a write that has landed. answer is the object as that write left it, or nil if that is not known.
func (s *session) finish(ctx context.Context, answer *unstructured.Unstructured) error {
	s.Outcome = Written
	_, resizes := undo.DueResize(s.Latest)
	var unkept, unrestored error
	if answer != nil {
		unkept, unrestored = checkKept(s.Plan, answer), s.CheckRestored(answer)
	}
	switch err := s.finishPending(ctx); {
	case resizes && err != nil:
		return fmt.Errorf("the undo record is written, but the resize is not finished; run the command again, or revert: %w", classify(err))
	case resizes:
		return s.correctRecords(ctx, s.Latest)
	case releasesDeletion(s.Plan):
		s.Steps[0].Notes = append(slices.Clip(s.Steps[0].Notes), "was being deleted, and has no finalizer left to hold it")
	case unkept != nil:
		return unkept
	case err != nil:
		return fmt.Errorf("the values are written, but their owners are not; run the command again to finish: %w", err)
	case s.After.HasOwners() && !fields.TracksOwners(s.Latest):
		return errOwnersLost
	case unrestored != nil:
		return errors.Join(unrestored, s.putBack(ctx))
	case answer != nil:
		return s.correctRecords(ctx, answer)
	}
	return nil
}

// checkKept returns an error if the answer to a plan's write lacks the owners or a record that it was sent with.
func checkKept(plan planner.Plan, answer *unstructured.Unstructured) error {
	if !fields.TracksOwners(answer) {
		return errOwnersLost
	}
	stored, err := undo.Load(answer)
	if err != nil {
		return problem.New(problem.Failed, "the change is written, but %w", err)
	}
	for _, record := range plan.After.Records {
		if !record.SameRun(stored.Record(record.Manager)) {
			return problem.New(problem.Failed, "the change is written, but admission has dropped the undo record of %s, which it kept in the dry run; "+
				"a revert cannot restore the earlier values, so note them from this run's -o json", record.Name)
		}
	}
	return nil
}

// errOwnersLost is the error for a write after which the object has no managedFields.
var errOwnersLost = problem.New(problem.Failed, "the change is written, but the server has dropped every field's owners, so no patch on the object can be reverted exactly; "+
	"it does so when an object is too large for etcd, or a conversion webhook fails")

// finishPending does all that a pending note asks for, whoever wrote it.
// A resize that the server refuses does not keep the note in place, or the Pod could never be patched again.
func (s *session) finishPending(ctx context.Context) error {
	resizeErr := s.whilePending(ctx, manifest.Resize, dueResize)
	if resizeErr != nil && !cluster.IsRejection(resizeErr) {
		return resizeErr
	}
	return cmp.Or(resizeErr, s.whilePending(ctx, "", func(live *unstructured.Unstructured) ([]cluster.Operation, error) {
		return secondOperations(s.After.Home, live)
	}))
}

// whilePending sends a JSON patch that follows from the object's pending note, until it lands or is no longer needed.
func (s *session) whilePending(ctx context.Context, subresource manifest.Subresource,
	operationsOn func(*unstructured.Unstructured) ([]cluster.Operation, error),
) error {
	for attempt := range cluster.Attempts(ctx, immediateRetries) {
		if _, pending := undo.NoteOn(s.Latest); !pending {
			return nil
		}
		operations, err := operationsOn(s.Latest)
		if err != nil || operations == nil {
			return err
		}
		guard := guardFor(s.Plan, s.Latest, attempt)
		answer, err := s.patch(ctx, subresource, guard.around(operations...))
		switch guard.interpret(err) {
		case landed:
			s.Latest = answer
			return nil
		case unanswered:
			return err
		}
		// When somebody else has made this write, the removal fails before the version is looked at. So any refusal may be staleness.
		fresh, readErr := s.engine.reread(ctx, &s.Result)
		if readErr != nil || fresh.GetResourceVersion() == s.Latest.GetResourceVersion() && !guard.byContent {
			return err
		}
		s.Latest = fresh
	}
	return errBusy
}

// putBack follows a revert that the server has not carried out, although its dry run passed. It brings the patch and its record back.
func (s *session) putBack(ctx context.Context) error {
	if s.isPutBack {
		return nil
	}
	back := s.engine.PlanRollback(ctx, &s.Result)
	back.isPutBack = true
	if back = s.engine.Commit(ctx, back); back.Err != nil {
		return problem.New(problem.Failed, "its undo record could not be written back: %w", back.Err)
	}
	s.Latest, s.Outcome = back.Latest, NotWritten
	return nil
}

// correctRecords makes the records match the server's answer, where a webhook answered the write otherwise than its dry run.
func (s *session) correctRecords(ctx context.Context, answer *unstructured.Unstructured) error {
	correction := planner.Amend(&s.Plan, undo.ContentOf(answer))
	if len(correction) == 0 {
		return nil
	}
	corrected := s.engine.Commit(ctx, s.engine.Plan(ctx, s.Resource, s.Latest, correction))
	s.Latest = corrected.Latest
	return corrected.Err
}
