package builtin

import (
	"maps"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

func judgeQuota(s verdict.Subject) verdict.Verdict {
	limits, enforced, used := s.Spec().Child("hard"), s.Status().Child("hard"), s.Status().Child("used")
	if len(limits) == 0 {
		return verdict.NothingToWaitFor()
	}
	v := verdict.Readyf("%s enforced", view.Counted(int64(len(limits)), "limit"))
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		limit := limits.Text(name)
		if !enforced.Has(name) || compareQuantities(enforced.Text(name), limit) != 0 {
			return verdict.Progressingf("waiting for the limit of %s on %s to be enforced", limit, name)
		}
		if compareQuantities(used.Text(name), limit) > 0 {
			v = v.WithNote("%s is over quota: %s used of %s", name, used.Text(name), limit)
		}
	}
	switch {
	case len(enforced) > len(limits):
		return verdict.Progressingf("waiting for removed limits to be lifted")
	case len(used) == 0 && slices.ContainsFunc(slices.Collect(maps.Keys(limits)), isAlwaysCounted):
		return verdict.Progressingf("waiting for usage to be counted")
	}
	return v
}

// isAlwaysCounted is false for a limit whose name has a domain. The controller skips those that it does not know, and any on an extended resource.
func isAlwaysCounted(limit string) bool { return !strings.Contains(limit, "/") }
