package planner

import (
	"cmp"
	"slices"

	"kpatch.io/kpatch/internal/apply/restart"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
)

// recordRestart notes in the record of the plan's last step which workloads have to roll for it, and with which token.
// That goes in the same write as the data, so a run that is killed afterwards leaves its rerun all that it needs.
func recordRestart(plan Plan, before undo.State) Plan {
	step := *plan.Steps[len(plan.Steps)-1]
	manager := step.Identity.Manager
	record := plan.After.Record(manager)
	if record == nil || step.Record == nil || !kinds.HoldsData(plan.Ref.GroupKind()) {
		return plan
	}
	var earlier undo.Restart
	if old := before.Record(manager); old != nil {
		earlier = old.Restart
		if former := plan.formerManager(manager); former != manager && len(earlier.Workloads) > 0 {
			earlier.FirstManager = cmp.Or(earlier.FirstManager, former)
		}
	}
	next := restart.Next(earlier, step.Record, restart.ChangedKeys(step.Before, step.After), step.patch.Restart)
	if !next.Equal(record.Restart) {
		stored := *record
		stored.Restart = next
		plan.After = plan.After.With(manager, &stored)
		if !step.Changed {
			plan.write, step.Changed = write{content: plan.write.content}, true
		}
	}
	verified := *step.Record
	verified.Restart, step.Record = next, &verified
	plan.Steps = append(slices.Clone(plan.Steps[:len(plan.Steps)-1]), &step)
	return plan
}
