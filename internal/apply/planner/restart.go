package planner

import (
	"cmp"
	"maps"
	"slices"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/fields"
)

// A Restarter decides which workloads roll for one patch of a ConfigMap or Secret. Package restart has the one that kpatch uses.
type Restarter interface {
	// Next returns what the patch's record is to say of restarts after a write that changes some keys, or none.
	Next(earlier undo.Restart, record *undo.Record, changed []string) undo.Restart
}

// NextRestart is Restarter.Next for a restarter that may be nil. A change that restarts nothing clears the token.
func NextRestart(restarter Restarter, earlier undo.Restart, record *undo.Record, changed []string) undo.Restart {
	if restarter != nil {
		return restarter.Next(earlier, record, changed)
	}
	if len(changed) > 0 {
		earlier.Token = ""
	}
	return earlier
}

// ChangedKeys lists the keys of a ConfigMap or Secret that the step changes.
func (s *Step) ChangedKeys() []string {
	var keys []string
	for _, field := range []string{"data", "binaryData"} {
		was, is := view.Map(s.Before).Child(field), view.Map(s.After).Child(field)
		for _, key := range slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(is))) {
			if !fields.Equal(was[key], is[key]) {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// recordRestart notes in a step's record which workloads have to roll for it, and with which token.
// That goes in the same write as the data, so a run that is killed afterwards leaves its rerun all that it needs.
func (d *draft) recordRestart(step *Step, before undo.State) {
	manager := step.Identity.Manager
	if step.Record == nil || !kinds.HoldsData(d.Ref.GroupKind()) || d.After.Record(manager) == nil {
		return
	}
	var earlier undo.Restart
	if old := before.Record(manager); old != nil {
		earlier = old.Restart
		if len(earlier.Workloads) > 0 {
			earlier.FirstManager = cmp.Or(earlier.FirstManager, step.formerManager)
		}
	}
	next := NextRestart(step.patch.Restart, earlier, step.Record, step.ChangedKeys())
	if stored := *d.After.Record(manager); !next.Equal(stored.Restart) {
		stored.Restart = next
		d.After = d.After.With(manager, &stored)
		if !step.Changed {
			d.Write, step.Changed = Write{Content: d.Write.Content}, true
		}
	}
	step.Record = new(*step.Record)
	step.Record.Restart = next
}
