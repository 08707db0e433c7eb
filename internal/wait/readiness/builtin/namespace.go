package builtin

import (
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

func judgeNamespace(s verdict.Subject) verdict.Verdict {
	if v, terminating := judgeGoneNamespace(s); terminating {
		return v
	}
	return verdict.Readyf("the namespace is active")
}

func judgeGoneNamespace(s verdict.Subject) (verdict.Verdict, bool) {
	parts := []string{"the namespace is being deleted"}
	for _, c := range s.Status().Conditions() {
		if c.IsTrue() {
			parts = append(parts, c.Message)
		}
	}
	return verdict.Failedf("%s", view.Join("; ", append(parts, s.Finalizers())...)), s.Status().Text("phase") == "Terminating"
}
