package kinds

import (
	"encoding/json"
	"reflect"
	"time"
)

// autoscalerSync is the default of kube-controller-manager's --horizontal-pod-autoscaler-sync-period.
const autoscalerSync = 15 * time.Second

func judgeAutoscaler(s Subject) Verdict {
	if v, isStale := s.behind(s.status()); isStale {
		return v
	}
	status := autoscalerConditions(fieldsOf(s.Object))
	v := judgeScaling(status.condition("AbleToScale"), status.condition("ScalingActive"))
	if s.changed("spec") && !s.status().has("observedGeneration") && reflect.DeepEqual(status, autoscalerConditions(fieldsOf(s.Written))) {
		return s.settle(autoscalerSync, "waiting for the autoscaler's next pass", v)
	}
	return v
}

func judgeScaling(able, active condition) Verdict {
	switch {
	case able.isFalse() && able.Reason == "FailedGetScale":
		return progressing("cannot scale").blockedBy(able)
	case active.isFalse() && (active.Reason == "InvalidSelector" || active.Reason == "AmbiguousSelector"):
		return progressing("cannot scale").blockedBy(active)
	case !able.isTrue():
		return progressing("%s", joinText(": ", "not able to scale yet", able.cause()))
	case active.isFalse() && active.Reason != "ScalingDisabled":
		// New pods have no metrics for a while.
		return ready("able to scale").withNote("%s", active.cause())
	}
	return ready("able to scale")
}

// autoscalerConditions returns a status that holds only the conditions. autoscaling/v1 keeps them in an annotation.
func autoscalerConditions(autoscaler fields) fields {
	var conditions any
	encoded := autoscaler.text("metadata", "annotations", "autoscaling.alpha.kubernetes.io/conditions")
	if json.Unmarshal([]byte(encoded), &conditions) != nil {
		conditions = autoscaler.value("status", "conditions")
	}
	return fields{"conditions": conditions}
}
