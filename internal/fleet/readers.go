package fleet

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/restart"
	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/fields"
)

// namedReaders is the most readers that one note lists.
const namedReaders = 20

// A keyChange is what one patch does to the data of a ConfigMap or Secret.
type keyChange struct {
	*entry
	step *planner.Step
	keys []string
	// isEarlier is set if an earlier run has made the change, so that only the pods from before it can have missed it.
	isEarlier bool
}

// keyChanges leaves out the patches that say, with --restart=false, that their readers reload by themselves.
func (t *target) keyChanges() []keyChange {
	if !t.holdsData() || t.plan == nil || t.sameAs != nil {
		return nil
	}
	var changes []keyChange
	for _, e := range where(t.entries, func(e *entry) bool { return e.err == nil && (e.settings.Restart == nil || *e.settings.Restart) }) {
		for _, step := range t.plan.Steps {
			if step.Patch != e.patch || step.Err != nil {
				continue
			}
			change := keyChange{entry: e, step: step, keys: step.ChangedKeys()}
			// A retry must not pass what --strict has refused. Any other rerun is spared the requests.
			if len(change.keys) == 0 && t.cluster.isStrict && !asksForRestart(e.settings) {
				change.keys, change.isEarlier = restart.UnrestartedKeys(step.Record), true
			}
			if len(change.keys) > 0 {
				changes = append(changes, change)
			}
		}
	}
	return changes
}

// writeAndNameReaders lists the readers while the targets are written, since the list decides only what is said afterwards.
func writeAndNameReaders(ctx context.Context, j job, targets []*target) (written []*target) {
	reading, cancel := j.deadlines.bound(ctx)
	defer cancel()
	configs := where(targets, func(t *target) bool { return len(t.keyChanges()) > 0 })
	var listing sync.WaitGroup
	listing.Go(func() { eachTarget(configs, func(t *target) { t.listReaders(reading) }) })
	written = commitEachObjectOnce(ctx, j.deadlines, targets)
	listing.Wait()
	if ctx.Err() == nil {
		nameReaders(reading, where(written, func(t *target) bool { return t.plan.Outcome == apply.Written || !t.plan.Changes() }))
	}
	return written
}

func (t *target) listReaders(ctx context.Context) (rolling, pods find.Listed) {
	return t.cluster.listSideBySide(cluster.RetryBriefly(ctx), t.ref.Namespace, t.cluster.workloads.Pods)
}

// nameReaders tells, of each ConfigMap or Secret, who is running with a key that it changes and is not rolled by the run.
func nameReaders(ctx context.Context, targets []*target) {
	eachTarget(targets, func(t *target) {
		for _, change := range t.keyChanges() {
			rolling, pods := t.listReaders(ctx)
			sources := []restart.Readers{rolling.Readers, pods.Readers}
			if change.isEarlier {
				sources = []restart.Readers{pods.Readers.CreatedBefore(t.ref, change.step.Record.Time)}
			}
			readers := where(restart.Running(t.ref, change.keys, sources...), func(reader restart.Reader) bool {
				return !t.cluster.replacesPodsOf(t.ref.Namespace, change.templateHolder(ctx, reader.Name))
			})
			change.notes = append(change.notes, change.describe(readers)...)
			if pods.Err != nil {
				change.notes = append(change.notes, "the pods of its namespace could not be listed, so some that read a changed key may not be named; "+
					"allow list on pods, or pass --restart=false")
			}
			for _, reader := range where(readers, change.isDoubtedBy) {
				t.staleReaders = append(t.staleReaders, reader.Name)
			}
		}
	})
}

// templateHolder returns the workload itself, unless it is a Rollout that takes its template from a Deployment, and so is restarted through that.
func (k keyChange) templateHolder(ctx context.Context, workload string) string {
	if !isSet(k.settings.Restart) {
		return workload
	}
	for _, rollout := range k.target.cluster.workloads.Rollouts(ctx, k.ref.Namespace).Objects {
		if from := view.Of(rollout).Child("spec", "workloadRef"); restart.NameOf(rollout) == workload && from.Text("kind") == "Deployment" {
			return "deployment.apps/" + from.Text("name")
		}
	}
	return workload
}

// replacesPodsOf reports whether the run rolls a workload, for a restart or for any other change to its template.
func (c *clusterRun) replacesPodsOf(namespace, workload string) bool {
	kind, name, _ := strings.Cut(workload, "/")
	t := c.byKey[keyOf(find.WorkloadResource(kind).Ref(namespace, name))]
	if t == nil || t.plan == nil || t.ref.String() != workload {
		return false
	}
	templateOf := func(content view.Map) any { return content.Value("spec", "template") }
	return t.plan.Replaces || restart.Rolls(t.live) && !fields.Equal(templateOf(t.plan.Before.Content), templateOf(t.plan.After.Content))
}

// isDoubtedBy is false for a reader that a restart leaves out on purpose: the user has then said what is to roll.
func (k keyChange) isDoubtedBy(reader restart.Reader) bool {
	if asksForRestart(k.settings) {
		return isSet(k.settings.Restart) && reader.Exception == ""
	}
	earlier := k.target.plan.Before.Record(k.step.Identity.Manager)
	takesRestartBack := k.step.Reverts && earlier != nil && earlier.Restart.Token != ""
	return reader.Exception == "" || !takesRestartBack
}

func (k keyChange) describe(readers []restart.Reader) []string {
	var missed, left, notes []string
	for _, reader := range readers {
		if reader.Exception == "" {
			missed = append(missed, reader.Name)
		} else {
			left = append(left, reader.Name+" ("+reader.Exception+")")
		}
	}
	remedy := "pass --restart to roll them, or --restart=false if they reload by themselves"
	// Once a revert is written, a rerun of it has no changed key to restart for.
	if asksForRestart(k.settings) || k.step.Record == nil && k.target.plan.Outcome == apply.Written {
		remedy = "kubectl rollout restart rolls them"
	}
	if len(missed) > 0 {
		notes = append(notes, "these read a changed key, and may not see the change until they are restarted: "+listSome(missed)+"; "+remedy)
	}
	if len(left) > 0 {
		notes = append(notes, "these read a changed key, and cannot be restarted: "+listSome(left))
	}
	return notes
}

// doubt says why a configuration that is written is not known to work, or is empty.
func (t *target) doubt() string {
	if len(t.staleReaders) == 0 {
		return ""
	}
	return "no restart has tried the change on " + listSome(slices.Compact(slices.Sorted(slices.Values(t.staleReaders))))
}

func listSome(names []string) string {
	if len(names) <= namedReaders {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:namedReaders], ", "), len(names)-namedReaders)
}
