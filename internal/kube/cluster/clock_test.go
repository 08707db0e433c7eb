package cluster

import (
	"testing"
	"time"
)

func TestClockFollowsTheServer(t *testing.T) {
	sent := time.Date(2026, 1, 1, 12, 0, 0, 600e6, time.UTC)
	for _, skew := range []time.Duration{0, 300 * time.Millisecond, time.Hour, -time.Hour, -2500 * time.Millisecond} {
		var c clock
		c.learn(sent.Add(skew+10*time.Millisecond).Truncate(time.Second), sent, sent.Add(30*time.Millisecond))
		if miss := (c.offset - skew).Abs(); miss > time.Second || skew == 0 && miss != 0 {
			t.Errorf("a skew of %s was taken for %s", skew, c.offset)
		}
	}
}
