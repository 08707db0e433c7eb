package cluster

import (
	"context"
	"iter"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// briefRetries is how long a request is retried if its failure costs only detail.
const briefRetries = 3 * time.Second

type retryDeadlineKey struct{}

// RetryUntil stops retries at the deadline, without cutting short a request that is under way.
func RetryUntil(ctx context.Context, deadline time.Time) context.Context {
	return context.WithValue(ctx, retryDeadlineKey{}, deadline)
}

// RetryBriefly is for requests whose failure costs only detail.
func RetryBriefly(ctx context.Context) context.Context {
	return RetryUntil(ctx, time.Now().Add(briefRetries))
}

// Attempts is the retry loop: it yields 0, 1, 2 and so on, until ctx ends or its time for retries does.
// The first attempt is always made, and so are the immediate retries. Each later one follows a growing pause.
func Attempts(ctx context.Context, immediateRetries int) iter.Seq[int] {
	backoff := NewBackoff()
	return attempts(ctx, func(failed int) time.Duration {
		if failed < immediateRetries {
			return 0
		}
		return backoff()
	})
}

// NewBackoff gives pauses that start between 25 and 50 ms, and double until they are between one second and two.
func NewBackoff() wait.DelayFunc {
	return wait.Backoff{Duration: 25 * time.Millisecond, Factor: 2, Jitter: 1, Cap: time.Second, Steps: math.MaxInt}.DelayFunc()
}

func attempts(ctx context.Context, pauseAfter func(failed int) time.Duration) iter.Seq[int] {
	return func(yield func(int) bool) {
		for attempt := 0; yield(attempt); attempt++ {
			if delay := pauseAfter(attempt); delay > 0 && !Pause(ctx, delay) {
				return
			}
		}
	}
}

// Pause sleeps. It reports false when ctx ends, or its time for retries does, first.
func Pause(ctx context.Context, delay time.Duration) bool {
	inTime := true
	if deadline, ok := ctx.Value(retryDeadlineKey{}).(time.Time); ok && time.Until(deadline) < delay {
		delay, inTime = time.Until(deadline), false
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(delay):
		return inTime
	}
}
