package builtin

import (
	"time"

	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// typeCheckLimit bounds the wait for kube-controller-manager, which need not run the controller that checks policies.
const typeCheckLimit = 10 * time.Second

func judgeAdmissionPolicy(s verdict.Subject) verdict.Verdict {
	if _, isStale := s.Unobserved(); isStale {
		return s.Settle(typeCheckLimit, "waiting for the expressions to be type-checked", verdict.Unverifiedf("no controller has type-checked the expressions"))
	}
	v := verdict.Readyf("the expressions are type-checked")
	for _, warning := range s.Status().Children("typeChecking", "expressionWarnings") {
		v = v.WithNote("%s: %s", warning.Text("fieldRef"), warning.Text("warning"))
	}
	return v
}
