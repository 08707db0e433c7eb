package custom

import (
	"maps"
	"reflect"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// reactionWait is how long a controller gets to show in its status what a change has set off.
const reactionWait = 5 * time.Second

// allowTimeToReact doubts a verdict that comes soon after this run's write. A status may be left over from before it,
// and some controllers stamp the new generation on a ready status before they start to roll.
func allowTimeToReact(s verdict.Subject, v verdict.Verdict) verdict.Verdict {
	v = withWarnings(s, v)
	// With no status, a reaction can still show in the workloads that the resource owns.
	canShowReaction := hasCustomStatus(s) || len(s.Related.Owned.Subjects) > 0
	if v.State == verdict.Ready && givesControllerWork(s) && canShowReaction {
		v.MustHold = reactionWait
	}
	switch {
	case v.State == verdict.Progressing || !hasCustomStatus(s) || !statusMayPredateWrite(s):
		return v
	case v.State == verdict.Failed:
		return verdict.Failingf("reports failure", "%s", v.Message)
	}
	return afterReactionWait(s, v)
}

// givesControllerWork reports whether this run's write has changed something that a controller may act on.
func givesControllerWork(s verdict.Subject) bool {
	return s.RaisedGeneration() || changedAnnotations(s) || s.Changed("metadata", "labels")
}

// AwaitReaction doubts a verdict on the user's conditions, which count as soon as the controller has written anything.
func AwaitReaction(s verdict.Subject, v verdict.Verdict) verdict.Verdict {
	if s.IsBuiltin() || !hasCustomStatus(s) || !statusMayPredateWrite(s) || !hasStatusAsWritten(s) {
		return v
	}
	return afterReactionWait(s, v)
}

func afterReactionWait(s verdict.Subject, v verdict.Verdict) verdict.Verdict {
	if hasStatusAsWritten(s) {
		// A status that has not moved has held for the whole of the wait below.
		v.MustHold = 0
		if v.State == verdict.Ready || v.State == verdict.Failed {
			v = v.WithNote("%s", describeDoubt(s))
		}
	}
	return s.Settle(reactionWait, "giving the controller time to react: "+v.Message, v)
}

func describeDoubt(s verdict.Subject) string {
	if s.RaisedGeneration() {
		return "its status has not changed since the patch and names no generation, so it may describe the earlier spec"
	}
	return "its status has not changed since the patch, so it cannot show whether the controller acts on the annotations"
}

// statusMayPredateWrite reports whether the status may be from before this run's write, with nothing in it to show that.
func statusMayPredateWrite(s verdict.Subject) bool {
	if s.RaisedGeneration() {
		return !s.HasStatus || !namesGeneration(s)
	}
	return changedAnnotations(s)
}

// changedAnnotations matters because annotations pause, resume and restart many kinds, and raise no generation.
func changedAnnotations(s verdict.Subject) bool {
	return s.Before != nil && s.Written != nil && !maps.Equal(steeringAnnotations(s.Before), steeringAnnotations(s.Written))
}

func steeringAnnotations(obj *unstructured.Unstructured) map[string]string {
	annotations := obj.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool { return strings.HasPrefix(key, object.UndoPrefix) })
	return annotations
}

func hasStatusAsWritten(s verdict.Subject) bool {
	return reflect.DeepEqual(s.Status(), view.Of(s.Written).Child("status"))
}
