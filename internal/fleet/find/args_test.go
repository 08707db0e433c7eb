package find

import (
	"slices"
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/problem"
)

func TestParseArguments(t *testing.T) {
	for line, want := range map[string][]argument{
		"deploy/web cm/a":     {{"deploy", "web"}, {"cm", "a"}},
		"deployment web api":  {{"deployment", "web"}, {"deployment", "api"}},
		"deploy,svc web":      {{"deploy", "web"}, {"svc", "web"}},
		"nodes":               {{"nodes", ""}},
		"clusterrole/sys:one": {{"clusterrole", "sys:one"}},
		"deploy/web api":      nil,
		"deploy/":             nil,
		"a/b/c":               nil,
		"cm ..":               nil,
		"cm, a":               nil,
	} {
		got, err := parseArguments(strings.Fields(line))
		if !slices.Equal(got, want) || (problem.ClassOf(err) == problem.Invalid) != (want == nil) {
			t.Errorf("%s: got %v, %v; want %v", line, got, err, want)
		}
	}
}
