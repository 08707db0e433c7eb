package kinds

import "time"

// typeCheckLimit bounds the wait for kube-controller-manager, which need not run the controller that checks policies.
const typeCheckLimit = 10 * time.Second

func judgeAdmissionPolicy(s Subject) Verdict {
	if _, isStale := s.unobserved(); isStale {
		return s.settle(typeCheckLimit, "waiting for the expressions to be type-checked", unverified("no controller has type-checked the expressions"))
	}
	v := ready("the expressions are type-checked")
	for _, warning := range s.status().children("typeChecking", "expressionWarnings") {
		v = v.withNote("%s: %s", warning.text("fieldRef"), warning.text("warning"))
	}
	return v
}
