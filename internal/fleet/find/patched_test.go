package find

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// withPatch gives an object the record of a patch, and the entry by which the patch owns that.
func withPatch(obj *unstructured.Unstructured, name string) *unstructured.Unstructured {
	manager := object.Named(name).Manager
	key := object.UndoPrefix + object.UUID(manager).String()
	obj.SetAnnotations(map[string]string{key: (&undo.Record{Name: name, Manager: manager}).Annotation()})
	obj.SetManagedFields([]metav1.ManagedFieldsEntry{{
		Manager: manager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: obj.GetAPIVersion(), FieldsType: "FieldsV1",
		FieldsV1: metav1.NewFieldsV1(fmt.Sprintf(`{"f:metadata":{"f:annotations":{"f:%s":{}}}}`, key)),
	}})
	return obj
}

func TestWhichObjectsARevertOrStatusIsAbout(t *testing.T) {
	collection := []*unstructured.Unstructured{
		deployment(t, "name: plain, namespace: shop, labels: {app: web}"),
		withPatch(deployment(t, "name: web, namespace: shop, labels: {app: web}"), "mem.yaml"),
		withPatch(deployment(t, "name: relabelled, namespace: shop"), "mem.yaml"),
		withPatch(deployment(t, "name: other, namespace: lab, labels: {app: web}"), "cpu.yaml"),
		deployment(t, "name: unfinished, namespace: shop"),
		objectOf(t, "apiVersion: v1, kind: ConfigMap, metadata: {name: kpatch-set-a, labels: {app: web, kpatch.io/patch-set: a}}"),
	}
	isUnfinished := func(obj *unstructured.Unstructured) bool { return obj.GetName() == "unfinished" }
	inTeam := selecting("app=web")
	inTeam.NamespaceSelector = new("team=a")
	for name, c := range map[string]struct {
		patch                *manifest.Patch
		flag, wanted         string
		nearNames            bool
		selected, deselected string
	}{
		"any patch":                       {patch: noFile(), selected: "shop/web shop/relabelled lab/other shop/unfinished"},
		"a patch by name":                 {patch: noFile(), wanted: "cpu.yaml", selected: "lab/other shop/unfinished"},
		"-l narrows":                      {patch: noFile(), flag: "app=web", wanted: "mem.yaml", selected: "shop/web"},
		"status takes no near name":       {patch: noFile(), flag: "app=web", wanted: "mem.yml"},
		"revert does":                     {patch: noFile(), flag: "app=web", wanted: "mem.yml", nearNames: true, selected: "shop/web"},
		"a file's selector adds":          {patch: selecting("app=web"), selected: "shop/plain shop/web lab/other", deselected: "shop/relabelled"},
		"its namespace selector does too": {patch: inTeam, selected: "shop/plain shop/web", deselected: "shop/relabelled lab/other"},
	} {
		m := matchesOf(t, Selection{Targets: []string{"deploy"}, BareTypes: true, Selector: c.flag}, c.patch)[0]
		filter := patchedFilter{Match: m, namespaces: []string{"shop"}, nearNames: c.nearNames}
		filter.labels, _ = labels.Parse(m.Query.Selector)
		if c.wanted != "" {
			filter.wanted = []object.Identity{object.Named(c.wanted)}
		}
		selected, deselected := filter.divide(slices.DeleteFunc(slices.Clone(collection), func(obj *unstructured.Unstructured) bool {
			return !filter.keeps(obj, isUnfinished)
		}))
		if namesOf(selected) != c.selected || namesOf(deselected) != c.deselected {
			t.Errorf("%s: got %q, and deselected %q", name, namesOf(selected), namesOf(deselected))
		}
	}
}

func TestANearNameCountsOnlyWhileTheNameItselfIsNowhere(t *testing.T) {
	for wanted, want := range map[string]string{"mem.yaml": "exact", "MEM": "exact near"} {
		matches := matchesOf(t, Selection{Targets: []string{"deploy"}, BareTypes: true}, noFile())
		matches[0].Objects = []*unstructured.Unstructured{withPatch(deployment(t, "name: exact"), "mem.yaml"), withPatch(deployment(t, "name: near"), "mem.yml")}
		matches = Finder{Reverts: true}.withoutNearNames(matches, []object.Identity{object.Named(wanted)})
		if got := namesOf(matches[0].Objects); got != want {
			t.Errorf("%s: got %q, want %q", wanted, got, want)
		}
	}
}

func TestANamespaceSelectorCannotNarrowTheRevertOfAClusterScopedFile(t *testing.T) {
	node := fileFor("", "a")
	node.Ref = nodes.Ref("", "a")
	for patch, want := range map[*manifest.Patch]problem.Class{node: problem.Invalid, fileFor("", "web"): problem.None} {
		if err := checkNarrowed(matchesOf(t, Selection{NamespaceSelector: new("team=a")}, patch)[0]); problem.ClassOf(err) != want {
			t.Errorf("%s: got %v", patch.Ref, err)
		}
	}
}

func TestWhichKindsAScanCovers(t *testing.T) {
	named := []object.Identity{object.Named("p")}
	for name, c := range map[string]struct {
		selection Selection
		wanted    []object.Identity
		want      string
	}{
		"one namespace":        {Selection{}, nil, "default/Deployment"},
		"-A":                   {Selection{AllNamespaces: true}, nil, "/Deployment /Node"},
		"a patch by name":      {Selection{Namespace: "shop"}, named, "shop/Deployment /Node"},
		"a namespace selector": {Selection{NamespaceSelector: new("team=a")}, named, "/Deployment"},
	} {
		var got []string
		for _, m := range (Finder{Namespace: "default"}).kindsToScan([]cluster.Resource{deployments, events, nodes}, c.selection, c.wanted) {
			got = append(got, m.Ref.Namespace+"/"+m.Ref.Kind)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

func TestAScanWarnsOfWhatItCouldNotRead(t *testing.T) {
	got := describeUnread([]string{"metrics.k8s.io/v1"}, []Match{
		{Resource: deployments, Err: errForbidden}, {Resource: nodes, Err: errors.New("down")}, {Resource: cluster.Pods}, {Resource: events, Err: errBadFieldSelector},
	})
	want := []string{
		"could not read nodes: down", "could not read these kinds, for lack of permission: deployments.apps",
		"could not read these APIs, which do not answer: metrics.k8s.io/v1",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAPatchIsAlsoSoughtInNamespacesThatItNoLongerSelects(t *testing.T) {
	for _, c := range []struct {
		own, flag *string
		want      []string
	}{
		{nil, nil, []string{""}},
		{new("team=a"), nil, []string{"", "team=a"}},
		{nil, new("env=prod"), []string{"env=prod"}},
		{new("team=a"), new("env=prod"), []string{"env=prod", "team=a,env=prod"}},
	} {
		patch := selecting("app=web")
		patch.NamespaceSelector = c.own
		if got := matchesOf(t, Selection{NamespaceSelector: c.flag}, patch)[0].Query.namespacesToSearch(); !slices.Equal(got, c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
