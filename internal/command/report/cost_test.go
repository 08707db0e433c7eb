package report

import (
	"errors"
	"fmt"
	"runtime"
	"testing"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// bytesToPrint returns the memory that it takes to print a run of one object a batch, whose last batch fails.
func bytesToPrint(stages, batches int) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	rec, outcome := record(Options{}), fleet.Outcome{Err: errors.New("the last batch failed")}
	for stage := range stages {
		context := fmt.Sprint("prod-", stage)
		outcome.Contexts = append(outcome.Contexts, fleet.ContextOutcome{Name: context})
		for batch := range batches {
			ref := deployment(fmt.Sprint("web-", batch))
			rec.BatchBegan(fleet.Batch{Stage: stage + 1, Stages: stages, Number: batch + 1, Count: batches, Contexts: []string{context}, Objects: 1})
			rec.WaitBegan([]fleet.Awaited{{Ref: ref, Context: context, Action: fleet.Patched}})
			rec.Progress(0, rollingOut(1))
			rec.Progress(0, verdict.Readyf("4 of 4 replicas"))
			rec.WaitEnded()
			outcome.Results = append(outcome.Results, &fleet.Result{
				Ref: ref, Context: context, Stage: stage + 1, Batch: batch + 1, Action: fleet.Patched, Patch: "p", Inline: true, Revertible: true,
			})
		}
	}
	rec.Finish(outcome)
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestPrintingGrowsInStepWithBatchesAndStages(t *testing.T) {
	bytesToPrint(1, 1) // The first run fills the caches of the libraries.
	for name, cost := range map[string][2]uint64{
		"batches": {bytesToPrint(1, 100), bytesToPrint(1, 1000)},
		"stages":  {bytesToPrint(100, 1), bytesToPrint(1000, 1)},
	} {
		t.Logf("%s: %v", name, cost)
		if cost[1] > 15*cost[0] {
			t.Errorf("100 %s allocate %d bytes, and 1,000 allocate %d", name, cost[0], cost[1])
		}
	}
}
