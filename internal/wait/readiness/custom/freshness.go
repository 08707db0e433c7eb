package custom

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// behind gives the stale verdict if part, the status or one of its conditions, is about an earlier generation.
// With no status subresource a status write raises the generation, so the comparison proves nothing.
func behind(s verdict.Subject, part view.Map) (verdict.Verdict, bool) {
	if !s.HasStatus {
		return verdict.Verdict{}, false
	}
	return s.Behind(part)
}

// namesGeneration reports whether the status, or a condition in it, says that it is about this generation.
func namesGeneration(s verdict.Subject) bool {
	return isCurrent(s, s.Status()) || slices.ContainsFunc(s.Status().Children("conditions"), func(c view.Map) bool { return isCurrent(s, c) })
}

func isCurrent(s verdict.Subject, part view.Map) bool {
	return part.Count("observedGeneration") >= s.Object.GetGeneration()
}

// withCurrentConditions returns the subject with only the part of its status that is known to be about this generation.
// Some controllers advance status.observedGeneration only when they succeed, and date each condition as they write it.
// The other conditions stay as Unknown, so that one which is missing from the picture does not let a lesser one decide.
func withCurrentConditions(s verdict.Subject) verdict.Subject {
	var conditions []any
	for _, c := range s.Status().Conditions() {
		if isCurrent(s, c.Fields) {
			conditions = append(conditions, map[string]any(c.Fields))
		} else {
			conditions = append(conditions, map[string]any{"type": c.Type, "status": "Unknown", "observedGeneration": int64(0)})
		}
	}
	return withStatus(s, map[string]any{"conditions": conditions})
}

func withStatus(s verdict.Subject, status map[string]any) verdict.Subject {
	s.Object = &unstructured.Unstructured{Object: maps.Clone(s.Object.Object)}
	s.Object.Object["status"] = status
	return s
}

// withNewRemarks adds what an old status has said since the wait began: the controller has tried, and this is how it went.
func withNewRemarks(s verdict.Subject, old verdict.Verdict) verdict.Verdict {
	earlier := cmp.Or(s.Before, s.First)
	if earlier == nil {
		return old
	}
	known := remarksOf(view.Of(earlier).Child("status"))
	news := slices.DeleteFunc(remarksOf(s.Status()), func(remark string) bool { return slices.Contains(known, remark) })
	if len(news) > 0 {
		old.Message += "; its status says: " + view.Clip(view.Join("; ", news...))
	}
	return old
}

func remarksOf(status view.Map) []string {
	_, failure := errorField(status)
	remarks := []string{status.Text("message"), failure}
	for _, c := range status.Conditions() {
		if c.Cause() != "" {
			remarks = append(remarks, c.String())
		}
	}
	return slices.DeleteFunc(remarks, func(remark string) bool { return remark == "" })
}

// withOldConditions says so when a rule waits on conditions of an earlier generation. Their words alone would read as good news.
func withOldConditions(s verdict.Subject, v verdict.Verdict) verdict.Verdict {
	if v.State != verdict.Progressing || v.Obstacle != "" {
		return v
	}
	var old verdict.Verdict
	conditions := slices.DeleteFunc(s.Status().Conditions(), func(c view.Condition) bool {
		stale, isOld := behind(s, c.Fields)
		if isOld {
			old = stale
		}
		return !isOld
	})
	switch {
	case len(conditions) == 0:
	case namesGeneration(s):
		v.Message += "; still from an earlier generation: " + view.ListConditions(conditions)
	default:
		v.Message = old.Message + "; until then it says " + v.Message
	}
	return v
}
