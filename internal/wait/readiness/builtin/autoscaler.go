package builtin

import (
	"encoding/json"
	"reflect"
	"time"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// autoscalerSync is the default of kube-controller-manager's --horizontal-pod-autoscaler-sync-period.
const autoscalerSync = 15 * time.Second

func judgeAutoscaler(s verdict.Subject) verdict.Verdict {
	status := autoscalerConditions(view.Of(s.Object))
	v := judgeScaling(status.Condition("AbleToScale"), status.Condition("ScalingActive"))
	if behind, isStale := s.Behind(s.Status()); isStale {
		return judgeBehindAutoscaler(s, status, v, behind)
	}
	if s.Changed("spec") && !s.Status().Has("observedGeneration") && reflect.DeepEqual(status, autoscalerConditions(view.Of(s.Written))) {
		return s.Settle(autoscalerSync, "waiting for the autoscaler's next pass", v)
	}
	return v
}

// judgeBehindAutoscaler is for a controller that gives up before it writes observedGeneration, as it does when it cannot scale.
// The condition that stands in the way counts if it names this generation, or if it has arisen during the wait.
func judgeBehindAutoscaler(s verdict.Subject, status view.Map, v, behind verdict.Verdict) verdict.Verdict {
	for _, c := range status.Conditions() {
		if v.Obstacle != c.Type+"/"+c.Reason {
			continue
		}
		generation, dated := c.Fields.Number("observedGeneration")
		isNew := c.String() != autoscalerConditions(view.Of(s.First)).Condition(c.Type).String()
		if dated && generation >= s.Object.GetGeneration() || !dated && isNew {
			return v
		}
		behind.Message += "; it last said " + c.Cause()
	}
	return behind
}

func judgeScaling(able, active view.Condition) verdict.Verdict {
	switch {
	case able.IsFalse() && able.Reason == "FailedGetScale":
		return blockedBy(verdict.Progressingf("cannot scale"), able)
	case active.IsFalse() && (active.Reason == "InvalidSelector" || active.Reason == "AmbiguousSelector"):
		return blockedBy(verdict.Progressingf("cannot scale"), active)
	case !able.IsTrue():
		return verdict.Progressingf("not able to scale yet").Because(able.Cause())
	case active.IsFalse() && active.Reason != "ScalingDisabled":
		// New pods have no metrics for a while.
		return verdict.Readyf("able to scale").WithNote("%s", active.Cause())
	}
	return verdict.Readyf("able to scale")
}

// autoscalerConditions returns a status that holds only the conditions. autoscaling/v1 keeps them in an annotation.
func autoscalerConditions(autoscaler view.Map) view.Map {
	var conditions any
	encoded := autoscaler.Text("metadata", "annotations", "autoscaling.alpha.kubernetes.io/conditions")
	if json.Unmarshal([]byte(encoded), &conditions) != nil {
		conditions = autoscaler.Value("status", "conditions")
	}
	return view.Map{"conditions": conditions}
}
