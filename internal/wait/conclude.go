package wait

import (
	"context"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait/readiness"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

const (
	// directReadTime bounds each request that a waiter sends for itself, beside its mirrors, and its time in the queue for a diagnosis.
	directReadTime = 5 * time.Second
	// concurrentDiagnoses bounds how many waiters explain a failure or timeout at once.
	concurrentDiagnoses = 16
)

// conclude gives a wait that ran out of time its final verdict, and diagnoses a wait that has ended badly.
func (w *waiter) conclude(ctx context.Context) {
	if w.left || !w.timedOut && w.verdict.State != verdict.Failed {
		return
	}
	admitted := w.queueForDiagnosis(ctx)
	if admitted {
		defer w.run.diagnoses.Release(1)
	}
	if w.timedOut {
		w.judgeAtDeadline(ctx, admitted)
	}
	if w.err == nil || w.verdict.Passes() {
		return
	}
	w.diagnosis, _ = groupProblems(w.verdict.Pods)
	if admitted && problem.ClassOf(w.err) != problem.Cluster {
		w.diagnosis = w.diagnose(ctx)
	}
	if len(w.unread) > 0 {
		w.verdict = w.verdict.WithNote("its %s could not be read, so their problems are not shown; allow list and watch on them and on replicasets",
			strings.Join(w.unread, ", "))
	}
	if trouble, found := readiness.EarlierTrouble(w.subject(), w.run.Rules); found {
		write := "patch"
		if w.target.Reverting {
			write = "revert"
		}
		w.verdict = w.verdict.WithNote("was already unhealthy before the %s: %s", write, trouble)
	}
}

// queueForDiagnosis gives up after a while, so that thousands of timeouts end with what the mirrors showed instead of late.
func (w *waiter) queueForDiagnosis(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, directReadTime)
	defer cancel()
	return w.run.diagnoses.Acquire(ctx, 1) == nil
}

func (w *waiter) judgeAtDeadline(ctx context.Context, mayLook bool) {
	var unreachable error
	if mayLook {
		unreachable = w.judgeDirectly(ctx)
	}
	if mayLook && unreachable == nil {
		w.failIfOverdue()
	}
	switch {
	case ctx.Err() != nil:
	case unreachable != nil:
		w.err = problem.New(problem.Cluster, "cannot read the object at the deadline (last seen: %s): %w", w.verdict.Message, unreachable)
	case !w.isOpen():
		w.announce()
	default:
		w.verdict = w.verdict.Blaming(headlineOf(w.verdict.Pods))
		w.err = problem.New(problem.TimedOut, "timed out: %s", w.verdict.Message)
	}
}

// judgeDirectly judges the object from direct reads instead of the mirrors.
func (w *waiter) judgeDirectly(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, directReadTime)
	defer cancel()
	live, err := w.run.client.Get(ctx, w.target.Resource, w.target.Ref.Namespace, w.target.Ref.Name)
	switch {
	case apierrors.IsNotFound(err):
		w.observe(entry{object: w.latest, deleted: true})
	case err != nil:
		return err
	default:
		w.observe(entry{object: live})
	}
	w.assess(newDirectReads(w.run.ownerChains).reader(ctx, false))
	w.judgedDirectly = true
	return nil
}
