package kinds

// judgeCronJob ignores earlier runs: they predate the patch.
func judgeCronJob(s Subject) Verdict {
	if s.spec().flag("suspend") {
		return nothingToWaitFor().withNote("the CronJob is suspended")
	}
	return nothingToWaitFor()
}
