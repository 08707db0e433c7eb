package builtin

import (
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// judgeNode lets a patch through on a dead node, which is just the kind that gets cordoned or tainted.
func judgeNode(s verdict.Subject) verdict.Verdict {
	c := s.Status().Condition("Ready")
	unready := view.Join(": ", "the node is not ready", c.Cause())
	switch {
	case c.IsTrue():
		return verdict.Readyf("the node is ready")
	case s.Applying:
		return verdict.NothingToWaitFor().WithNote("%s", unready)
	}
	return verdict.Progressingf("%s", unready)
}
