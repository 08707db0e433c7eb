package fleet

import (
	"strings"
	"testing"
	"time"

	"kpatch.io/kpatch/internal/apply/undo"
)

func TestWhichEditsGoBackTogether(t *testing.T) {
	version := func(input, digest string, minute int) undo.Version {
		return undo.Version{EditKeys: strings.Fields(input), Digest: strings.Repeat(digest, 32), Since: time.Date(2026, 1, 1, 0, minute, 0, 0, time.UTC)}
	}
	editOf := func(from, to undo.Version) edit { return edit{name: "web.yaml", from: from, to: to} }
	for name, c := range map[string]struct {
		staging, prod edit
		together      bool
	}{
		"one run":                  {editOf(version("", "a", 1), version("", "b", 4)), editOf(version("", "c", 2), version("", "d", 4)), true},
		"one input in two runs":    {editOf(version("i1", "a", 1), version("i2", "b", 3)), editOf(version("i1", "c", 2), version("i2", "d", 4)), true},
		"one content in two runs":  {editOf(version("", "a", 1), version("", "b", 3)), editOf(version("", "c", 2), version("", "b", 4)), true},
		"two inputs":               {editOf(version("i1", "a", 1), version("i2", "b", 3)), editOf(version("i1", "c", 2), version("i3", "d", 4)), false},
		"no input":                 {editOf(version("", "a", 1), version("", "b", 3)), editOf(version("", "c", 2), version("", "d", 4)), false},
		"an input that comes back": {editOf(version("i1", "a", 1), version("i2", "b", 2)), editOf(version("i3", "c", 3), version("i2", "b", 4)), false},
	} {
		if got := latestOf([]edit{c.staging, c.prod}).includes(c.staging); got != c.together {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
