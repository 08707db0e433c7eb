package builtin

import (
	"maps"
	"slices"

	"kpatch.io/kpatch/internal/readiness/verdict"
)

func judgeQuota(s verdict.Subject) verdict.Verdict {
	limits, enforced, used := s.Spec().Child("hard"), s.Status().Child("hard"), s.Status().Child("used")
	if len(limits) == 0 {
		return verdict.NothingToWaitFor()
	}
	v := verdict.Readyf("%s enforced", counted(int64(len(limits)), "limit"))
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
	case len(used) == 0:
		// Not every limit gets a count: the controller skips resources that it does not know.
		return verdict.Progressingf("waiting for usage to be counted")
	}
	return v
}
