package fleet

import (
	"cmp"
	"context"
	"errors"

	"kpatch.io/kpatch/internal/problem"
)

// A Check is one run of the user's own check: of one batch, in one cluster.
type Check struct {
	// Context is the kubeconfig's, and is empty inside a cluster. Label is the same, but only under --contexts.
	Context, Label string
	// Outcome has the results of the batch so far.
	Outcome Outcome
}

// verify has the user's check judge a batch whose waits have passed, in its clusters side by side.
// The check gets a timeout of its own, since the waits may have used up the batch's.
func (r *Run) verify(ctx context.Context, targets []*target) {
	timeout := cmp.Or(r.deadlines.longest, lookOnceTime)
	checking, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	resultsOf := eachStep(asWritten)
	if r.job.Whole {
		resultsOf = asAwaited
	}
	sideBySide(byCluster(targets), func(batch []*target) {
		c := batch[0].cluster
		check := Check{Context: cmp.Or(c.name, c.connection.Context), Label: c.name}
		for _, e := range where(c.entries, func(e *entry) bool { return e.target != nil && e.target.batch == batch[0].batch }) {
			check.Outcome.Results = append(check.Outcome.Results, placed(c, e, resultsOf(ctx, e))...)
		}
		switch err := r.env.Verify(checking, check); {
		case err == nil || ctx.Err() != nil:
		case errors.Is(checking.Err(), context.DeadlineExceeded):
			c.fail(problem.New(problem.Failed, "the --verify command did not end within the timeout of %s", timeout))
		default:
			c.fail(problem.New(problem.Failed, "the --verify command failed: %w", err))
		}
	})
}
