package builtin

import (
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// judgeCronJob ignores earlier runs: they predate the patch.
func judgeCronJob(s verdict.Subject) verdict.Verdict {
	if s.Spec().Flag("suspend") {
		return verdict.NothingToWaitFor().WithNote("the CronJob is suspended")
	}
	return verdict.NothingToWaitFor()
}
