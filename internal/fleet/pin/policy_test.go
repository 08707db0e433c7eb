package pin

import (
	"testing"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

func TestSelectorsContradict(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{"app=web", "app=db", true},
		{"app=web", "app!=web", true},
		{"app", "!app", true},
		{"app in (a,b),tier=x", "app in (c)", true},
		{"app in (a,b)", "app in (b,c)", false},
		{"app=web", "tier=db", false},
		{"app!=web", "app,app!=db", false},
		{"", "app=web", false},
	} {
		if got := contradict(c.a, c.b); got != c.want || contradict(c.b, c.a) != got {
			t.Errorf("%q and %q contradict: %t, want %t", c.a, c.b, got, c.want)
		}
	}
}

func TestSettledReach(t *testing.T) {
	refs := func(names ...string) (all []object.Ref) {
		for _, name := range names {
			all = append(all, object.Ref{Namespace: "n", Name: name})
		}
		return all
	}
	named := func(open bool, names ...string) Record { return Record{Reach: Reach{Names: names, Open: open}} }
	selected := func(open bool) Record { return Record{Scope: Scope{Lists: true}, Reach: Reach{Open: open}} }
	for name, c := range map[string]struct {
		policy              Policy
		prepared            Reach
		holders, successors []object.Ref
		failed              bool
		want                string
	}{
		"a new pin opens": {
			policy: Policy{joining: refs("a")}, prepared: Reach{Names: []string{"a"}}, holders: refs("a"), want: `{"names":["a"],"open":true}`,
		},
		"one that fails stays closed": {
			policy: Policy{joining: refs("a", "b")}, prepared: Reach{Names: []string{"a", "b"}}, holders: refs("a"), failed: true, want: `{"names":["a"]}`,
		},
		"one that is rolled back goes": {policy: Policy{Record: selected(false), joining: refs("a")}, failed: true},
		"a name that fails to join an open pin is not covered": {
			policy:   Policy{Record: named(true, "a"), exists: true, joining: refs("b")},
			prepared: Reach{Names: []string{"a", "b"}, Open: true, Except: []string{"n/b"}}, holders: refs("a", "b"), failed: true,
			want: `{"names":["a","b"],"open":true,"except":["n/b"]}`,
		},
		"a revert keeps the name of an object that is away": {
			policy:   Policy{Record: named(true, "a", "b"), exists: true, leaving: refs("a")},
			prepared: Reach{Names: []string{"a", "b"}, Open: true, Except: []string{"n/a"}}, want: `{"names":["b"],"open":true}`,
		},
		"an object that leaves a selector's pin stays out": {
			policy:   Policy{Record: selected(true), exists: true, leaving: refs("a")},
			prepared: Reach{Open: true, Except: []string{"n/a"}}, holders: refs("b"), want: `{"open":true,"except":["n/a"]}`,
		},
		"a revert whose wait fails still ends the pin": {policy: Policy{Record: selected(true), exists: true, leaving: refs("a")}, failed: true},
		"a prune that is rolled back opens the pin again": {
			policy: Policy{Record: selected(true), exists: true, leaving: refs("a")}, holders: refs("a"), failed: true, want: `{"open":true}`,
		},
		"an earlier version keeps only the objects that it still has": {
			policy:   Policy{Record: selected(true), exists: true, isSuperseded: true, moving: refs("a")},
			prepared: Reach{Open: true}, holders: refs("b"), successors: refs("a"), want: `{}`,
		},
	} {
		got := ""
		if reach, stays := c.policy.settledReach(c.prepared, c.holders, c.successors, !c.failed); stays {
			got = fields.JSON(reach)
		}
		if got != c.want {
			t.Errorf("%s: the reach is %s, want %s", name, got, c.want)
		}
	}
}

// Clusters store the mark, and their policies compare it letter by letter.
func TestMarkKeepsItsSpelling(t *testing.T) {
	mark := marks.Pin{Name: "web.yaml", Manager: "kpatch-web-01234567", APIVersion: "apps/v1", Kind: "Deployment", Policy: "kpatch-web-0123456789ab", Memory: "m"}
	const want = `pinned.kpatch.io/18c31613-56bd {"name":"web.yaml","manager":"kpatch-web-01234567","apiVersion":"apps/v1","kind":"Deployment","policy":"kpatch-web-0123456789ab","memory":"m"}`
	if got := mark.Key() + " " + mark.Text(); got != want {
		t.Errorf("the mark is %s, want %s", got, want)
	}
}
