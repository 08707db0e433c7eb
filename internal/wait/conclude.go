package wait

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/readiness"
	"kpatch.io/kpatch/internal/readiness/verdict"
)

const (
	// inquiryTime bounds each of these: the queue for an inquiry, a direct look, a diagnosis.
	inquiryTime         = 5 * time.Second
	concurrentInquiries = 16
)

// conclude turns a finished loop into a result, and finds the cause of a bad one.
func (w *waiter) conclude(ctx context.Context) Result {
	if !w.timedOut && w.verdict.State != verdict.Failed {
		return Result{Verdict: w.verdict, Err: w.err}
	}
	admitted := w.queueForInquiry(ctx)
	if admitted {
		defer func() { <-w.inquiries }()
	}
	if w.timedOut {
		w.judgeAtDeadline(ctx, admitted)
	}
	if w.err == nil || w.verdict.State == verdict.Held || w.verdict.State == verdict.Unverified {
		return Result{Verdict: w.verdict, Err: w.err}
	}
	findings := groupProblems(w.verdict.Pods)
	if admitted && problem.ClassOf(w.err) != problem.Cluster {
		findings = w.diagnose(ctx)
	}
	return Result{Verdict: w.withContext(w.verdict), Diagnosis: findings, Err: w.err}
}

// queueForInquiry gives up after a while, so that thousands of timeouts end with what the mirrors showed instead of late.
func (w *waiter) queueForInquiry(ctx context.Context) bool {
	select {
	case w.inquiries <- struct{}{}:
		return true
	case <-time.After(inquiryTime):
	case <-ctx.Done():
	}
	return false
}

func (w *waiter) judgeAtDeadline(ctx context.Context, mayLook bool) {
	var unreachable error
	if mayLook {
		if unreachable = w.lookAgain(ctx); unreachable == nil {
			w.failIfOverdue()
		}
	}
	switch {
	case ctx.Err() != nil:
	case unreachable != nil:
		w.err = problem.New(problem.Cluster, "cannot read the object at the deadline (last seen: %s): %w", w.verdict.Message, unreachable)
	case !w.isOpen():
		w.announce()
	default:
		w.verdict = withProblem(w.verdict, worthShowing(w.verdict.Pods))
		w.err = problem.New(problem.TimedOut, "timed out: %s", w.verdict.Message)
	}
}

// lookAgain judges the object from direct reads instead of the mirrors.
func (w *waiter) lookAgain(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, inquiryTime)
	defer cancel()
	live, err := w.client.Get(ctx, w.target.Resource, w.target.Ref.Namespace, w.target.Ref.Name)
	switch {
	case apierrors.IsNotFound(err):
		w.observe(entry{object: w.latest, deleted: true})
	case err != nil:
		return err
	default:
		w.observe(entry{object: live})
	}
	w.assess(w.direct(ctx))
	w.lookedAgain = true
	return nil
}

func (w *waiter) withContext(v verdict.Verdict) verdict.Verdict {
	if w.podsUnreadable {
		v.Notes = append(slices.Clip(v.Notes), "its pods could not be read, so their problems are not shown; allow list and watch on pods and replicasets")
	}
	if trouble, found := readiness.EarlierTrouble(w.subject(), w.Rules); found {
		v.Notes = append(slices.Clip(v.Notes), "was already unhealthy before the patch: "+trouble)
	}
	return v
}
