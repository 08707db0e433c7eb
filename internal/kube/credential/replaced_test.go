package credential

import (
	"slices"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestReplaced(t *testing.T) {
	for _, c := range []struct {
		before, after string
		want          []string
	}{
		{"{a: old, b: x}", "{a: new, b: z}", []string{"old"}},
		{"{args: [-v, --db=old, --x]}", "{args: [-v, --db=new, --y]}", []string{"old"}},
		{"{env: [{name: A, value: old}, {name: B, value: b}]}", "{env: [{name: B, value: c}, {name: A, value: new}]}", []string{"old"}},
		{`{conf: "a=1\nlogin u old;\nlogin u z;\n"}`, `{conf: "a=2\nlogin u new;\nlogin u z;\n"}`, []string{"old"}},
		{"{a: new}", "{a: new, b: new}", nil},
	} {
		var before, after any
		if yaml.Unmarshal([]byte(c.before), &before) != nil || yaml.Unmarshal([]byte(c.after), &after) != nil {
			t.Fatalf("bad case %v", c)
		}
		if got := Replaced(before, after, []string{"new"}); !slices.Equal(got, c.want) {
			t.Errorf("%s to %s: got %q, want %q", c.before, c.after, got, c.want)
		}
	}
}
