package custom

import (
	"testing"
	"time"

	"kpatch.io/kpatch/internal/testing/sample"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

func TestWhichEventsObjectToAWrite(t *testing.T) {
	event := func(kind, second, version, about, more string) string {
		return "apiVersion: v1, kind: Event, type: " + kind + ", reason: Because, lastTimestamp: '2026-01-01T00:00:" + second + "Z', " +
			"metadata: {resourceVersion: '" + version + "'}, involvedObject: {" + about + "}" + more
	}
	for name, c := range map[string]struct {
		events []string
		want   string
	}{
		"none":                          {nil, "ready"},
		"a later warning":               {[]string{event("Warning", "11", "1", "uid: u", "")}, "failing: Because"},
		"an earlier one":                {[]string{event("Warning", "09", "99", "uid: u", "")}, "ready"},
		"about another object":          {[]string{event("Warning", "11", "99", "uid: other, name: w", "")}, "ready"},
		"about the written version":     {[]string{event("Warning", "10", "1", "uid: u, resourceVersion: '20'", "")}, "failing"},
		"about the version before":      {[]string{event("Warning", "10", "99", "uid: u, resourceVersion: '10'", "")}, "ready"},
		"repeated after the write":      {[]string{event("Warning", "10", "21", "uid: u, resourceVersion: '10'", ", count: 2")}, "failing"},
		"stored just before the write":  {[]string{event("Warning", "10", "19", "name: w", "")}, "ready"},
		"taken back by its reporter":    {[]string{event("Normal", "12", "31", "uid: u", ""), event("Warning", "11", "30", "uid: u", "")}, "ready"},
		"followed by another reporter":  {[]string{event("Normal", "12", "31", "uid: u", ", source: {component: b}"), event("Warning", "11", "30", "uid: u", "")}, "failing"},
		"after good news of the second": {[]string{event("Warning", "11", "31", "uid: u", ""), event("Normal", "11", "30", "uid: u", "")}, "failing"},
	} {
		t.Run(name, func(t *testing.T) {
			written := sample.Object(t, "metadata: {name: w, uid: u, resourceVersion: '20'}")
			s := verdict.Subject{
				Object: written, Written: written, Before: sample.Object(t, "metadata: {resourceVersion: '10'}"),
				Applying: true, Since: time.Date(2026, 1, 1, 0, 0, 10, 0, time.UTC),
			}
			s.Before.SetGeneration(1)
			s.Related.Events.Known = true
			for _, text := range c.events {
				s.Related.Events.Items = append(s.Related.Events.Items, sample.Object(t, text))
			}
			v := Judge(s)
			sample.Check(t, v, c.want)
			if v.State == verdict.Ready && v.MustHold != reactionWait {
				t.Errorf("want time for an event to come, got %s", v.MustHold)
			}
		})
	}
}
