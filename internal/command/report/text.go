package report

import (
	"cmp"
	"fmt"
	"io"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// resultLines is the text on stdout: a line for each result, its diff, or both.
type resultLines struct {
	*printer
	colours palette
}

func (l resultLines) write(out io.Writer, results []*fleet.Result) error {
	differences, err := l.differences(results)
	if err != nil {
		return err
	}
	suffixOf := l.placeSuffixes(results)
	for _, result := range results {
		if len(differences) > 0 && differences[0].first == result {
			if d := differences[0]; d.hunks == "" {
				fmt.Fprint(out, d.header)
			} else {
				fmt.Fprint(out, l.colours.diff(d.header+d.hunks))
			}
			differences = differences[1:]
		}
		if l.Layout <= Verdicts && result.Kind != "" {
			// A plain wait has no action, so its word is the state.
			word := cmp.Or(string(l.action(result)), string(result.State))
			fmt.Fprintln(out, oneLine(result.String()), word+l.dryRunSuffix()+suffixOf(result))
		}
	}
	return nil
}

// placeSuffixes names the context under --contexts, and the namespace under -A or where two objects would otherwise read the same.
func (l resultLines) placeSuffixes(results []*fleet.Result) func(*fleet.Result) string {
	reading := func(result *fleet.Result) string { return result.Context + "\n" + result.String() }
	ambiguous := map[string]bool{}
	for _, same := range groupBy(results, reading) {
		ambiguous[reading(same[0])] = spansNamespaces(same, placeOf)
	}
	return func(result *fleet.Result) string {
		suffix := ""
		if result.Namespace != "" && (l.AllNamespaces || ambiguous[reading(result)]) {
			suffix = " (namespace " + oneLine(result.Namespace) + ")"
		}
		if result.Context != "" {
			suffix += " (context " + oneLine(result.Context) + ")"
		}
		return suffix
	}
}

// writeNames names once each object with which all went well. For diff, those are the ones that differ.
func writeNames(out io.Writer, results []*fleet.Result, layout Layout) {
	type located struct {
		object.Ref
		context string
	}
	named := map[located]bool{}
	for _, result := range results {
		left := result.Action == fleet.Skipped || result.Action == fleet.RolledBack || result.State == verdict.Progressing || result.State == verdict.Failed ||
			layout == Diffs && result.After == nil
		key := located{result.Ref, result.Context}
		if result.Err == nil && result.Name != "" && !left && !named[key] {
			named[key] = true
			fmt.Fprintln(out, oneLine(view.Join(" --context ", result.String(), result.Context)))
		}
	}
}
