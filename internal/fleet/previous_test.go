package fleet

import (
	"strings"
	"testing"
	"time"

	"kpatch.io/kpatch/internal/apply/undo"
)

func TestWhichEditsGoBackTogether(t *testing.T) {
	// version takes values, so that its digest differs between clusters.
	version := func(commit, digest string, minute int) undo.Version {
		return undo.Version{Commit: commit, Digest: strings.Repeat(digest, 32), TakesValues: true, Since: time.Date(2026, 1, 1, 0, minute, 0, 0, time.UTC)}
	}
	editOf := func(from, to undo.Version) edit { return edit{name: "web.yaml", from: from, to: to} }
	for name, c := range map[string]struct {
		staging, prod edit
		together      bool
	}{
		"one run":                 {editOf(version("", "a", 1), version("", "b", 4)), editOf(version("", "c", 2), version("", "d", 4)), true},
		"one commit in two runs":  {editOf(version("c1", "a", 1), version("c2", "b", 3)), editOf(version("c1", "c", 2), version("c2", "d", 4)), true},
		"values under one commit": {editOf(version("c1", "a", 1), version("c1", "b", 3)), editOf(version("c1", "c", 2), version("c1", "d", 4)), false},
		"uncommitted files":       {editOf(version("c1", "a", 1), version("c2-dirty", "b", 3)), editOf(version("c1", "c", 2), version("c2-dirty", "d", 4)), false},
		"an older commit":         {editOf(version("c1", "a", 1), version("c2", "b", 2)), editOf(version("c2", "c", 3), version("c3", "d", 4)), false},
	} {
		if got := c.staging.belongsTo(c.prod); got != c.together {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
