package kinds

import (
	"maps"
	"slices"
)

func judgeQuota(s Subject) Verdict {
	limits, enforced, used := s.spec().child("hard"), s.status().child("hard"), s.status().child("used")
	if len(limits) == 0 {
		return nothingToWaitFor()
	}
	v := ready("%s enforced", counted(int64(len(limits)), "limit"))
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		limit := limits.text(name)
		if !enforced.has(name) || compareQuantities(enforced.text(name), limit) != 0 {
			return progressing("waiting for the limit of %s on %s to be enforced", limit, name)
		}
		if compareQuantities(used.text(name), limit) > 0 {
			v = v.withNote("%s is over quota: %s used of %s", name, used.text(name), limit)
		}
	}
	switch {
	case len(enforced) > len(limits):
		return progressing("waiting for removed limits to be lifted")
	case len(used) == 0:
		// Not every limit gets a count: the controller skips resources that it does not know.
		return progressing("waiting for usage to be counted")
	}
	return v
}
