package planner

import (
	"slices"
	"testing"

	"kpatch.io/kpatch/internal/apply/undo"
)

func TestWhichRunsShareAnEditKey(t *testing.T) {
	keys := func(earlierCommit, earlierGiven string, from Provenance) []string {
		from.Commit, from.IsCommitted = "c2", true
		return from.editKeys(undo.History{Commit: earlierCommit, Given: earlierGiven})
	}
	for name, c := range map[string]struct {
		first, second []string
		share         bool
	}{
		"a rerun":                         {keys("c2", "", Provenance{Input: "a"}), keys("c2", "", Provenance{Input: "a"}), true},
		"other values files, one commit":  {keys("c2", "", Provenance{Input: "a"}), keys("c2", "", Provenance{Input: "b"}), false},
		"each cluster has its own values": {keys("c1", "eu", Provenance{Input: "a", Given: "eu"}), keys("c1", "us", Provenance{Input: "b", Given: "us"}), true},
		"one new value for all clusters":  {keys("c1", "v1", Provenance{Input: "a", Given: "v2"}), keys("c1", "v1", Provenance{Input: "b", Given: "v2"}), true},
		"a new value after the commit":    {keys("c1", "", Provenance{Input: "a"}), keys("c1", "", Provenance{Input: "b", Given: "bad"}), false},
		"a secret patch of the commit":    {keys("c1", "", Provenance{Input: "a"}), keys("c1", "s", Provenance{Input: "a", Given: "s", IsSecret: true}), true},
		"a new secret":                    {keys("c1", "", Provenance{Input: "a"}), keys("c1", "s", Provenance{Input: "a", Given: "t", IsSecret: true}), false},
	} {
		if got := slices.ContainsFunc(c.first, func(key string) bool { return slices.Contains(c.second, key) }); got != c.share {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
