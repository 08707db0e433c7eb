package fleet

import (
	"cmp"
	"context"
	"time"

	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/patch/manifest"
)

const (
	// lastAnswerTime is how long after the deadline a request that is under way may still be answered.
	lastAnswerTime = 5 * time.Second
	// adviceTime bounds the reads whose failure costs only a warning.
	adviceTime = 3 * time.Second
	// reachTime is how long a rollback tries to reach one of several clusters before it goes on with the others.
	reachTime = 30 * time.Second
	// settleTime bounds the last write to the inventory of a patch set, which follows even a timeout or a signal.
	settleTime = 30 * time.Second
	// leastRollbackTime is how long the writes of a rollback are retried, however short the timeout is.
	leastRollbackTime = 20 * time.Second
	// lookOnceTime bounds the requests of a run with a timeout of 0.
	lookOnceTime = time.Minute
)

// deadlines turns the timeouts of the flag and of the patches into times.
type deadlines struct {
	start time.Time
	// flag is nil without --timeout.
	flag *time.Duration
	// longest is the longest timeout of any patch.
	longest time.Duration
}

func newDeadlines(start time.Time, flags manifest.Settings, patches []*manifest.Patch) deadlines {
	d := deadlines{start: start, flag: flags.Timeout}
	if len(patches) == 0 {
		d.longest = d.timeoutOf(&manifest.Patch{})
	}
	for _, patch := range patches {
		d.longest = max(d.longest, d.timeoutOf(patch))
	}
	return d
}

func (d deadlines) timeoutOf(patch *manifest.Patch) time.Duration {
	return *cmp.Or(d.flag, patch.Settings.Timeout, new(DefaultTimeout))
}

func (d deadlines) of(patch *manifest.Patch) time.Time { return d.start.Add(d.timeoutOf(patch)) }

func (d deadlines) last() time.Time { return d.start.Add(d.longest) }

// restarted returns the same timeouts, counted from now.
func (d deadlines) restarted() deadlines {
	d.start = time.Now()
	return d
}

// bound returns the context for requests, which are retried until the last deadline and have to be over soon after it.
func (d deadlines) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline := d.start.Add(cmp.Or(d.longest, lookOnceTime))
	return context.WithDeadline(cluster.RetryUntil(ctx, deadline), deadline.Add(lastAnswerTime))
}
