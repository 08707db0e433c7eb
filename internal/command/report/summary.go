package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/problem"
)

// summary reads "done in 12s: 2 patched, 1 unchanged; 3 ready".
func (p *printer) summary(outcome fleet.Outcome) string {
	var actions, states []string
	for _, result := range outcome.Results {
		actions, states = append(actions, p.hedged(p.action(result))), append(states, cmp.Or(string(result.State), string(result.Standing)))
	}
	ending := "done in "
	if isFailure(outcome) {
		ending = fmt.Sprintf("exit %d after ", outcome.Class())
	}
	ending += p.now().Sub(p.Began).Round(100*time.Millisecond).String() + p.dryRunSuffix()
	return view.Join(": ", ending, view.Join("; ", tally(actions), tally(states)))
}

// isPreview reports whether the actions of the run are only what would happen.
func (o Options) isPreview() bool { return o.Layout == Diffs || o.DryRun != fleet.NoDryRun }

// hedged keeps a preview from reading as if something had been written.
func (o Options) hedged(action fleet.Action) string {
	if o.isPreview() && action.Changes() {
		return "would be " + string(action)
	}
	return string(action)
}

func isFailure(outcome fleet.Outcome) bool { return outcome.Class() > problem.Differs }

// tally reads "2 ready, 1 failed".
func tally(words []string) string {
	var parts []string
	for _, same := range groupBy(words, func(word string) string { return word }) {
		if same[0] != "" {
			parts = append(parts, fmt.Sprintf("%d %s", len(same), same[0]))
		}
	}
	return strings.Join(parts, ", ")
}

// action is empty where it goes without saying: wait and status leave every object unchanged.
func (o Options) action(result *fleet.Result) fleet.Action {
	if result.Action == fleet.Unchanged && (o.Layout == Verdicts || o.Layout == Table) {
		return ""
	}
	return result.Action
}

func (o Options) dryRunSuffix() string {
	return map[fleet.DryRun]string{fleet.ClientDryRun: " (dry run)", fleet.ServerDryRun: " (server dry run)"}[o.DryRun]
}
