package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kinds/view"
)

// Up to this many contexts are all named, in a line that is not about any one of them.
const namedContexts = 3

// turnOf reads "stage 2 of 3, batch 1 of 4". It leaves out that of which there is only one.
func turnOf(batch fleet.Batch) string { return view.Join(", ", stageOf(batch), numberOf(batch)) }

func stageOf(batch fleet.Batch) string  { return nthOf("stage", batch.Stage, batch.Stages) }
func numberOf(batch fleet.Batch) string { return nthOf("batch", batch.Number, batch.Count) }

func nthOf(noun string, n, count int) string {
	if count < 2 {
		return ""
	}
	return fmt.Sprintf("%s %d of %d", noun, n, count)
}

// listContexts reads "(prod-1, prod-2)".
func listContexts(contexts []string) string {
	if len(contexts) == 0 {
		return ""
	}
	return "(" + oneLine(someOf(contexts)) + ")"
}

// someOf reads "prod-1, prod-2" or "prod-1 and 48 more".
func someOf(contexts []string) string {
	if len(contexts) > namedContexts {
		return fmt.Sprintf("%s and %d more", contexts[0], len(contexts)-1)
	}
	return strings.Join(contexts, ", ")
}

func isInBatch(result *fleet.Result) bool { return result.Batch > 0 }

// describeStages says how far a run with --batch or --contexts got, in a line for each stage.
func describeStages(results []*fleet.Result) string {
	var lines []string
	for _, stage := range groupBy(where(results, isInBatch), func(result *fleet.Result) int { return result.Stage }) {
		heading := ""
		if stage[0].Stage > 0 {
			contexts := slices.Compact(mapped(stage, func(result *fleet.Result) string { return result.Context }))
			heading = fmt.Sprintf("stage %d %s", stage[0].Stage, listContexts(contexts))
		}
		lines = append(lines, view.Join(": ", heading, describeBatches(stage)))
	}
	return strings.Join(lines, "\n")
}

// describeBatches reads "batches 1-2 written, batch 3 not written". Of a single batch it gives only the fate.
func describeBatches(results []*fleet.Result) string {
	slices.SortStableFunc(results, func(a, b *fleet.Result) int { return cmp.Compare(a.Batch, b.Batch) })
	fates := mapped(groupBy(results, func(result *fleet.Result) int { return result.Batch }), fateOf)
	if len(fates) == 1 && results[0].Stage > 0 {
		return fates[0]
	}
	var parts []string
	first := 0
	for last, fate := range fates {
		switch {
		case last+1 < len(fates) && fates[last+1] == fate:
			continue
		case first == last:
			parts = append(parts, fmt.Sprintf("batch %d %s", last+1, fate))
		default:
			parts = append(parts, fmt.Sprintf("batches %d-%d %s", first+1, last+1, fate))
		}
		first = last + 1
	}
	return strings.Join(parts, ", ")
}

func fateOf(batch []*fleet.Result) string {
	var written, unwritten, rolledBack bool
	for _, result := range batch {
		rolledBack = rolledBack || result.Action == fleet.RolledBack
		// A write that got no answer counts as both.
		written = written || result.Revertible || result.Action.Changes() && result.Action != fleet.RolledBack
		unwritten = unwritten || result.Action == fleet.Skipped || result.Action == fleet.Errored
	}
	switch {
	case rolledBack && written:
		return "partly rolled back"
	case rolledBack:
		return "rolled back"
	case written && unwritten:
		return "partly written"
	case written:
		return "written"
	case unwritten:
		return "not written"
	}
	return "unchanged"
}
