package cluster

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestAttemptsAfterTheDeadlineAreOnlyTheImmediateOnes(t *testing.T) {
	ctx := RetryUntil(t.Context(), time.Now())
	for immediate, want := range map[int][]int{0: {0}, 2: {0, 1, 2}} {
		if got := slices.Collect(Attempts(ctx, immediate)); !slices.Equal(got, want) {
			t.Errorf("%d immediate retries: got attempts %v, want %v", immediate, got, want)
		}
	}
}

func TestAttemptsBackOffUntilTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		deadline, last := time.Now().Add(time.Minute), time.Now()
		for attempt := range Attempts(RetryUntil(t.Context(), deadline), 1) {
			var least time.Duration
			if attempt > 1 {
				least = min(25*time.Millisecond<<min(attempt-2, 10), time.Second)
			}
			if pause := time.Since(last); pause < least || pause > 2*least {
				t.Errorf("attempt %d came after %v, want %v to %v", attempt, pause, least, 2*least)
			}
			last = time.Now()
		}
		if !time.Now().Equal(deadline) {
			t.Errorf("the attempts ended %v before the deadline", time.Until(deadline))
		}
	})
}
