package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"k8s.io/apimachinery/pkg/util/duration"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kinds/view"
)

// namedDrifts is how many drifted fields a row names for each manager.
const namedDrifts = 3

// statusTable is the text of status.
type statusTable struct{ *printer }

func (t statusTable) write(out io.Writer, outcome fleet.Outcome) {
	rows := [][]string{{"CONTEXT", "NAMESPACE", "OBJECT", "PATCH", "AGE", "STATUS", "BY", "COMMIT", "REASON"}}
	s := t.newScrubber()
	for _, result := range outcome.Results {
		if result.Standing != "" {
			rows = append(rows, []string{
				result.Context, result.Namespace, result.String(), result.Patch, t.age(result), standing(result),
				s.text(result.AppliedBy), fleet.ShortCommit(s.text(result.Commit)), s.text(result.Reason),
			})
		}
	}
	if len(rows) == 1 {
		if !isFailure(outcome) {
			t.stderr.println("no patches found")
		}
		return
	}
	dropEmptyDetails(rows)
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		if !t.severalNamespaces {
			row = slices.Delete(row, 1, 2)
		}
		if len(outcome.Contexts) == 0 {
			row = row[1:]
		}
		for i, cell := range row {
			row[i] = cmp.Or(oneLine(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	table.Flush()
	t.writePatchedFields(out, outcome.Results)
}

// dropEmptyDetails takes out those columns after the status that no row has anything in. The first row is the heading.
func dropEmptyDetails(rows [][]string) {
	for column := len(rows[0]) - 1; rows[0][column] != "STATUS"; column-- {
		if !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != "" }) {
			for i := range rows {
				rows[i] = slices.Delete(rows[i], column, column+1)
			}
		}
	}
}

func (t statusTable) age(result *fleet.Result) string {
	if result.Applied.IsZero() {
		return ""
	}
	return duration.HumanDuration(max(t.now().Sub(result.Applied), 0))
}

// standing reads "in place", or "drifted: spec.replicas by helm".
func standing(result *fleet.Result) string {
	var drifts []string
	for _, same := range groupBy(result.Drifted, func(drift fleet.Drift) string { return drift.Manager }) {
		var paths []string
		for _, drift := range same[:min(len(same), namedDrifts)] {
			paths = append(paths, drift.Path)
		}
		text := strings.Join(paths, ", ")
		if len(same) > namedDrifts {
			text += fmt.Sprintf(" and %d more", len(same)-namedDrifts)
		}
		writer := same[0].Manager
		if same[0].Patch != "" {
			writer = "the patch " + same[0].Patch
		}
		drifts = append(drifts, view.Join(" by ", text, writer))
	}
	words := strings.ReplaceAll(string(result.Standing), "-", " ")
	if result.Policy != "" {
		words += " (pinned)"
	}
	return view.Join(": ", words, strings.Join(drifts, "; "))
}
