package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kpatch.io/kpatch/internal/fleet"
)

// Up to this many contexts are all named, in a line that is not about any one of them.
const namedContexts = 3

// BatchBegan says whose turn it is, if the run has more than one.
func (r *Reporter) BatchBegan(batch fleet.Batch) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.batch = &batch
	switch stage := stageOf(batch); {
	case r.Quiet || turnOf(batch) == "":
	case r.rolledBack:
		r.stderr.println(r.stamp() + "rolling back " + joinParts(" ", stage, listContexts(batch.Contexts)))
	default:
		turn := joinParts(", ", joinParts(" ", stage, listContexts(batch.Contexts)), numberOf(batch))
		r.stderr.println(r.stamp() + turn + ": " + counted(batch.Objects, "object"))
	}
}

// turnOf reads "stage 2 of 3, batch 1 of 4". It leaves out that of which there is only one.
func turnOf(batch fleet.Batch) string { return joinParts(", ", stageOf(batch), numberOf(batch)) }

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

// stoppedPartWay reports whether a run with --batch or --contexts began to write, and did not end well.
func (r *Reporter) stoppedPartWay(outcome fleet.Outcome) bool {
	return r.batch != nil && r.Layout == Lines && isFailure(outcome) && slices.ContainsFunc(outcome.Results, isInBatch)
}

func isInBatch(result *fleet.Result) bool { return result.Batch > 0 }

// printBatches says how far such a run got, in a line for each stage.
func (r *Reporter) printBatches(outcome fleet.Outcome) {
	if r.Quiet || !r.stoppedPartWay(outcome) {
		return
	}
	results := slices.DeleteFunc(slices.Clone(outcome.Results), func(result *fleet.Result) bool { return !isInBatch(result) })
	for _, stage := range groupBy(results, func(result *fleet.Result) string { return strconv.Itoa(result.Stage) }) {
		heading := ""
		if stage[0].Stage > 0 {
			contexts := slices.Compact(mapped(stage, func(result *fleet.Result) string { return result.Context }))
			heading = fmt.Sprintf("stage %d %s", stage[0].Stage, listContexts(contexts))
		}
		r.stderr.println(joinParts(": ", heading, describeBatches(stage)))
	}
}

// describeBatches reads "batches 1-2 written, batch 3 not written". Of a single batch it gives only the fate.
func describeBatches(results []*fleet.Result) string {
	slices.SortStableFunc(results, func(a, b *fleet.Result) int { return cmp.Compare(a.Batch, b.Batch) })
	fates := mapped(groupBy(results, func(result *fleet.Result) string { return strconv.Itoa(result.Batch) }), fateOf)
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
