package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

func (r *Reporter) writeText(out io.Writer, results []*fleet.Result) error {
	colours, s := paletteFor(r.stdout), r.newScrubber()
	suffixOf := r.placeSuffixes(results)
	for _, result := range results {
		diff, err := r.diff(result, s)
		if err != nil {
			return err
		}
		fmt.Fprint(out, colours.diff(diff))
		if r.Layout == Diffs && diff == "" && (result.Action == fleet.Patched || result.Action == fleet.Reverted) {
			fmt.Fprintf(out, "%s (%s): no value changes, only who owns the fields, or the undo record\n", r.label(result.Context, result.Ref), joinParts(": ", string(result.Action), oneLine(result.Patch)))
		}
		if r.Layout <= Verdicts && result.Kind != "" {
			fmt.Fprintln(out, oneLine(result.String()), r.outcomeWord(result)+r.dryRunSuffix()+suffixOf(result))
		}
	}
	return nil
}

// placeSuffixes names the context under --contexts, and the namespace under -A or where two objects would otherwise read the same.
func (r *Reporter) placeSuffixes(results []*fleet.Result) func(*fleet.Result) string {
	reading := func(result *fleet.Result) string { return result.Context + "\n" + result.String() }
	ambiguous := map[string]bool{}
	for _, same := range groupBy(results, reading) {
		ambiguous[reading(same[0])] = spansNamespaces(same, placeOf)
	}
	return func(result *fleet.Result) string {
		suffix := ""
		if result.Namespace != "" && (r.AllNamespaces || ambiguous[reading(result)]) {
			suffix = " (namespace " + oneLine(result.Namespace) + ")"
		}
		if result.Context != "" {
			suffix += " (context " + oneLine(result.Context) + ")"
		}
		return suffix
	}
}

// outcomeWord is the action, or for a plain wait the state.
func (r *Reporter) outcomeWord(result *fleet.Result) string {
	return cmp.Or(r.action(result), string(result.State))
}

// action is empty where it goes without saying: wait and status leave every object unchanged.
func (r *Reporter) action(result *fleet.Result) string {
	if result.Action == fleet.Unchanged && (r.Layout == Verdicts || r.Layout == Table) {
		return ""
	}
	return string(result.Action)
}

func (r *Reporter) dryRunSuffix() string {
	return map[fleet.DryRun]string{fleet.ClientDryRun: " (dry run)", fleet.ServerDryRun: " (server dry run)"}[r.DryRun]
}

// writeNames names once each object with which all went well. For diff, those are the ones that differ.
func (r *Reporter) writeNames(out io.Writer, results []*fleet.Result) {
	type located struct {
		object.Ref
		context string
	}
	named := map[located]bool{}
	for _, result := range results {
		left := result.Action == fleet.Skipped || result.Action == fleet.RolledBack || result.State == verdict.Progressing || result.State == verdict.Failed ||
			r.Layout == Diffs && result.After == nil
		key := located{result.Ref, result.Context}
		if result.Err == nil && result.Name != "" && !left && !named[key] {
			named[key] = true
			fmt.Fprintln(out, oneLine(joinParts(" --context ", result.String(), result.Context)))
		}
	}
}

// printSummary closes the log of a run that waited, or that failed for some of several objects.
func (r *Reporter) printSummary(outcome fleet.Outcome) {
	failedAmongMany := len(outcome.Results) > 1 && isFailure(outcome) && r.Layout <= Verdicts
	if !r.Quiet && len(outcome.Results) > 0 && (r.waited || failedAmongMany) {
		r.stderr.println(r.summary(outcome))
	}
}

// summary reads "done in 12s: 2 patched, 1 unchanged; 3 ready".
func (r *Reporter) summary(outcome fleet.Outcome) string {
	var actions, states []string
	for _, result := range outcome.Results {
		actions, states = append(actions, r.hedged(r.action(result))), append(states, cmp.Or(string(result.State), string(result.Standing)))
	}
	ending := "done in "
	if isFailure(outcome) {
		ending = fmt.Sprintf("exit %d after ", outcome.Class())
	}
	ending += r.now().Sub(r.Began).Round(100*time.Millisecond).String() + r.dryRunSuffix()
	return joinParts(": ", ending, joinParts("; ", tally(actions), tally(states)))
}

// isPreview reports whether the actions of the run are only what would happen.
func (r *Reporter) isPreview() bool { return r.Layout == Diffs || r.DryRun != fleet.NoDryRun }

// hedged keeps a preview from reading as if something had been written.
func (r *Reporter) hedged(action string) string {
	if r.isPreview() && fleet.Action(action).Changes() {
		return "would be " + action
	}
	return action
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
