package restart

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

// namedReaders is the most readers that one note lists.
const namedReaders = 20

// A keyChange is what one patch does to the data of a ConfigMap or Secret.
type keyChange struct {
	*Trigger
	plan *apply.Result
	step *planner.Step
	keys []string
	// isEarlier is set if an earlier run has made the change, so that only the pods from before it can have missed it.
	isEarlier bool
}

// keyChanges finds none for a patch that says, with --restart=false, that its readers reload by themselves.
func (t *Trigger) keyChanges(plan *apply.Result) []keyChange {
	if t.Settings.Restart != nil && !*t.Settings.Restart {
		return nil
	}
	var changes []keyChange
	for _, step := range t.stepsIn(plan.Plan) {
		change := keyChange{Trigger: t, plan: plan, step: step, keys: step.ChangedKeys()}
		// A retry must not pass what --strict has refused. Any other rerun is spared the requests.
		if len(change.keys) == 0 && t.Restarter.Strict && !IsAskedFor(t.Settings) {
			change.keys, change.isEarlier = unrestartedKeys(step.Record), true
		}
		if len(change.keys) > 0 {
			changes = append(changes, change)
		}
	}
	return changes
}

// ChangesKeys reports whether Missed has anything to look into for a plan.
func (t *Trigger) ChangesKeys(plan *apply.Result) bool { return len(t.keyChanges(plan)) > 0 }

// Prefetch makes the requests that Missed then needs, so that they can go side by side with the write.
func (r *Restarter) Prefetch(ctx context.Context, namespace string) {
	r.listRollingAnd(cluster.RetryBriefly(ctx), namespace, "pods")
}

// Planned returns an object as a run has read it, with its plan, or nil twice if the run has no such target.
type Planned func(object.Ref) (*unstructured.Unstructured, *apply.Result)

// Missed says who is running with a key that a plan changes, and is not rolled by the run.
// stale names those of them that leave it in doubt whether the change works.
func (t *Trigger) Missed(ctx context.Context, plan *apply.Result, planned Planned) (notes, stale []string) {
	for _, change := range t.keyChanges(plan) {
		rolling, pods := t.Restarter.listRollingAnd(cluster.RetryBriefly(ctx), t.Config.Namespace, "pods")
		sources := []Readers{rolling.readers, pods.readers}
		if change.isEarlier {
			sources = []Readers{pods.readers.CreatedBefore(t.Config, change.step.Record.Time)}
		}
		readers := slices.DeleteFunc(Running(t.Config, change.keys, sources...), func(reader Reader) bool {
			return planned.replacesPodsOf(t.Config.Namespace, change.templateHolder(ctx, reader.Name))
		})
		notes = append(notes, change.describe(readers)...)
		if pods.err != nil {
			notes = append(notes, "the pods of its namespace could not be listed, so some that read a changed key may not be named; "+
				"allow list on pods, or pass --restart=false")
		}
		for _, reader := range readers {
			if change.isDoubtedBy(reader) {
				stale = append(stale, reader.Name)
			}
		}
	}
	return notes, stale
}

// templateHolder returns the workload itself, unless it is a Rollout that takes its template from a Deployment, and so is restarted through that.
func (k keyChange) templateHolder(ctx context.Context, workload string) string {
	if !restartsReaders(k.Settings) {
		return workload
	}
	for _, rollout := range k.Restarter.list(ctx, k.Config.Namespace, rollouts.Resource).objects {
		if from := view.Of(rollout).Child("spec", "workloadRef"); NameOf(rollout) == workload && from.Text("kind") == "Deployment" {
			return "deployment.apps/" + from.Text("name")
		}
	}
	return workload
}

// replacesPodsOf reports whether the run rolls a workload, for a restart or for any other change to its template.
func (p Planned) replacesPodsOf(namespace, workload string) bool {
	kind, name, _ := strings.Cut(workload, "/")
	live, plan := p(resourceOf(kind).Ref(namespace, name))
	if plan == nil || NameOf(live) != workload {
		return false
	}
	templateOf := func(content view.Map) any { return content.Value("spec", "template") }
	return plan.Replaces || Rolls(live) && !fields.Equal(templateOf(plan.Before.Content), templateOf(plan.After.Content))
}

// isDoubtedBy is false for a reader that a restart leaves out on purpose: the user has then said what is to roll.
func (k keyChange) isDoubtedBy(reader Reader) bool {
	if IsAskedFor(k.Settings) {
		return restartsReaders(k.Settings) && reader.Exception == ""
	}
	earlier := k.plan.Before.Record(k.step.Identity.Manager)
	takesRestartBack := k.step.Reverts && earlier != nil && earlier.Restart.Token != ""
	return reader.Exception == "" || !takesRestartBack
}

func (k keyChange) describe(readers []Reader) []string {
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
	if IsAskedFor(k.Settings) || k.step.Record == nil && k.plan.Outcome == apply.Written {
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

// Doubt says why a configuration with stale readers is not known to work. With none it is empty.
func Doubt(stale []string) string {
	if len(stale) == 0 {
		return ""
	}
	return "no restart has tried the change on " + listSome(slices.Compact(slices.Sorted(slices.Values(stale))))
}

func listSome(names []string) string {
	if len(names) <= namedReaders {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:namedReaders], ", "), len(names)-namedReaders)
}
