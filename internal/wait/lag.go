package wait

import (
	"time"

	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// lagTime is how long a controller may take to publish what the pods already show.
const lagTime = 10 * time.Second

// lag keeps a verdict from counting against an object while it may only mean that a controller is a moment behind.
// That holds however short the grace is.
type lag struct{ since time.Time }

func (l *lag) allowFor(v verdict.Verdict, at moment) verdict.Verdict {
	if !v.Lagging {
		l.since = time.Time{}
		return v
	}
	if l.since.IsZero() {
		l.since = at.now
	}
	if left := l.since.Add(lagTime).Sub(at.now); left > 0 && !at.atDeadline {
		v.State, v.Obstacle, v.SettlesAt = verdict.Progressing, "", at.elapsed+left
	}
	return v
}
