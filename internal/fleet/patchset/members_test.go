package patchset

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

var web = object.Ref{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "shop", Name: "web"}

func newSet(listed ...listing) *Set {
	s := &Set{store: store{namespace: "shop", name: "tuning"}, opened: inventory{}}
	for _, l := range listed {
		s.opened[keyOf(l.ref)] = l
	}
	return s
}

func stateIn(set string) undo.State { return undo.State{Records: []*undo.Record{{PatchSet: set}}} }

var member, foreign, bare = stateIn("shop/tuning"), stateIn("other/tuning"), undo.State{}

func TestAnInputThatSaysNothingPrunesNothing(t *testing.T) {
	empty, filled := &manifest.Patch{}, &manifest.Patch{Body: map[string]any{"data": nil}}
	for name, tt := range map[string]struct {
		set     string
		patches []*manifest.Patch
		want    problem.Class
	}{
		"a patch":         {"tuning", []*manifest.Patch{empty, filled}, problem.None},
		"no set":          {"", []*manifest.Patch{filled}, problem.Invalid},
		"no document":     {"tuning", nil, problem.Invalid},
		"empty documents": {"tuning", []*manifest.Patch{empty}, problem.Invalid},
	} {
		if err := CheckPruning(tt.set, tt.patches); problem.ClassOf(err) != tt.want {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestWhichListedObjectsARunVisits(t *testing.T) {
	listed := []Listed{
		{Ref: object.Ref{Name: "gone"}},
		{Ref: object.Ref{Name: "unreadable"}, Err: errors.New("forbidden")},
		{Ref: object.Ref{Name: "emptied"}, Live: &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap"}}},
	}
	for reverts, want := range map[bool]string{false: "[unreadable] [gone emptied]", true: "[unreadable emptied] [gone]"} {
		s := newSet()
		var visited, dropped []string
		for _, l := range s.toVisit(listed, reverts) {
			visited = append(visited, l.Ref.Name)
		}
		next := s.toSettle(nil, true)
		for _, ref := range next.emptied {
			dropped = append(dropped, ref.Name)
		}
		if got := fmt.Sprint(visited, dropped); got != want || !next.isNeeded {
			t.Errorf("reverts=%t: got %s, needed=%t; want %s", reverts, got, next.isNeeded, want)
		}
	}
}

func TestWhatIsClaimedBeforeTheFirstWrite(t *testing.T) {
	for name, tt := range map[string]struct {
		write             Write
		mayRollBack, want bool
	}{
		"a new member":                           {Write{Changes: true, Planned: member}, false, true},
		"an unchanged member":                    {Write{Before: member, Planned: member}, true, false},
		"a member of another set":                {Write{Changes: true, Planned: foreign}, false, false},
		"a pruned member":                        {Write{Changes: true, Before: member}, false, false},
		"a pruned member that may be given back": {Write{Changes: true, Before: member}, true, true},
	} {
		if got := len(newSet().toClaim([]Write{tt.write}, tt.mayRollBack)) > 0; got != tt.want {
			t.Errorf("%s: claimed is %t", name, got)
		}
	}
}

func TestWhatTheInventoryKeepsAfterARun(t *testing.T) {
	listed, claimed := []listing{{ref: web}}, []listing{{ref: web, claimed: time.Now()}}
	for name, tt := range map[string]struct {
		opened    []listing
		write     Write
		succeeded bool
		want      string
	}{
		"a new member":                       {nil, Write{Changes: true, Now: member}, true, "list"},
		"a new member of a failed run":       {nil, Write{Changes: true, Now: member}, false, "list"},
		"a rerun":                            {listed, Write{Before: member, Now: member}, true, "nothing"},
		"a rerun after a kill":               {claimed, Write{Before: member, Now: member}, true, "list"},
		"a member that the inventory lacks":  {nil, Write{Before: member, Now: member}, true, "list"},
		"a pruned member":                    {listed, Write{Changes: true, Before: member, Now: bare}, true, "drop"},
		"a pruned member of a failed run":    {listed, Write{Changes: true, Before: member, Now: bare}, false, "nothing"},
		"a pruned member that is given back": {listed, Write{Changes: true, Before: member, Now: member}, false, "list"},
		"a new member that is rolled back":   {nil, Write{Changes: true, Planned: member, Now: bare}, false, "drop"},
		"a member that has changed sets":     {listed, Write{Before: foreign, Now: foreign}, true, "drop"},
		"a write with no answer":             {nil, Write{Changes: true, IsUnknown: true}, false, "nothing"},
		"an object that was deleted":         {listed, Write{Changes: true, Before: member, Now: member, IsGone: true}, true, "drop"},
	} {
		tt.write.Ref = web
		got := "nothing"
		if next := newSet(tt.opened...).toSettle([]Write{tt.write}, tt.succeeded); next.isNeeded && len(next.emptied) > 0 {
			got = "drop"
		} else if next.isNeeded && len(next.withMembers) > 0 {
			got = "list"
		}
		if got != tt.want {
			t.Errorf("%s: got %s, want %s", name, got, tt.want)
		}
	}
}
