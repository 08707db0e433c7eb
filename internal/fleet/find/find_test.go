package find

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

var (
	deployments, _ = cluster.ResolveStable("deployments")
	nodes, _       = cluster.ResolveStable("nodes")
	events, _      = cluster.ResolveStable("events")

	errForbidden = apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))
	errNotFound  = apierrors.NewNotFound(schema.GroupResource{}, "")
)

// fileFor is a patch from a file for a Deployment. The namespace and the name may be empty.
func fileFor(namespace, name string) *manifest.Patch {
	patch := &manifest.Patch{}
	patch.At, patch.Ref = problem.Position{File: "p.yaml", Line: 1}, deployments.Ref(namespace, name)
	return patch
}

func selecting(selector string) *manifest.Patch {
	patch := fileFor("", "")
	patch.Selector = selector
	return patch
}

func noFile() *manifest.Patch { return &manifest.Patch{} }

// matchesOf places queries for common kinds as a Finder does whose namespace is "default".
func matchesOf(t *testing.T, selection Selection, patches ...*manifest.Patch) []Match {
	t.Helper()
	queries, err := Queries(patches, selection)
	if err != nil {
		t.Fatal(err)
	}
	var matches []Match
	for _, q := range queries {
		matches = append(matches, q.in(Offline(q).Resource, "default"))
	}
	return matches
}

func objectOf(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	obj := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("{"+text+"}"), &obj.Object); err != nil {
		t.Fatal(err)
	}
	return obj
}

func deployment(t *testing.T, metadata string) *unstructured.Unstructured {
	return objectOf(t, "apiVersion: apps/v1, kind: Deployment, metadata: {"+metadata+"}")
}

func namesOf(objects []*unstructured.Unstructured) string {
	var names []string
	for _, obj := range objects {
		names = append(names, strings.TrimPrefix(obj.GetNamespace()+"/"+obj.GetName(), "/"))
	}
	return strings.Join(names, " ")
}

// requestFor reads "get shop/web", "list shop app=web" or "list everywhere, in team=a".
func requestFor(m Match) string {
	if !m.Query.Lists() {
		return "get " + m.Ref.Namespace + "/" + m.Ref.Name
	}
	options, place := m.Query.ListOptions(), m.Ref.Namespace
	if place == "" {
		place = "everywhere"
	}
	request := strings.Join(strings.Fields("list "+place+" "+options.LabelSelector+" "+options.FieldSelector), " ")
	if m.hasNamespaceSelector() {
		request += ", in " + m.Query.NamespaceSelector
	}
	return request
}

func TestWhichRequestFindsAQuery(t *testing.T) {
	inTeam := selecting("app=web")
	inTeam.NamespaceSelector = new("team=a")
	placeholder := fileFor("lab", "any")
	placeholder.RefIsPlaceholder = true
	web := []string{"deploy/web"}
	for name, c := range map[string]struct {
		patch     *manifest.Patch
		selection Selection
		want      string
	}{
		"a named object":            {fileFor("", "web"), Selection{}, "get default/web"},
		"its own namespace":         {fileFor("shop", "web"), Selection{}, "get shop/web"},
		"-n":                        {fileFor("", "web"), Selection{Namespace: "shop"}, "get shop/web"},
		"a target":                  {noFile(), Selection{Targets: web}, "get default/web"},
		"a cluster-scoped target":   {noFile(), Selection{Targets: []string{"node/a"}, Namespace: "shop"}, "get /a"},
		"both selectors":            {selecting("app=web"), Selection{Selector: "tier=1"}, "list default app=web,tier=1"},
		"a field selector":          {fileFor("", ""), Selection{FieldSelector: "a=b"}, "list default a=b"},
		"-A widens a selector":      {selecting("app=web"), Selection{AllNamespaces: true, Namespace: "shop"}, "list everywhere app=web"},
		"-A widens a target":        {noFile(), Selection{Targets: web, AllNamespaces: true}, "list everywhere metadata.name=web"},
		"-A leaves a named file":    {fileFor("", "web"), Selection{AllNamespaces: true}, "get default/web"},
		"-A leaves a namespace":     {fileFor("shop", ""), Selection{All: true, AllNamespaces: true}, "list shop"},
		"a name in every namespace": {fileFor("", "web"), Selection{NamespaceSelector: new("")}, "list everywhere metadata.name=web"},
		"both namespace selectors":  {inTeam, Selection{NamespaceSelector: new("env=prod")}, "list everywhere app=web, in team=a,env=prod"},
		"nodes are in no namespace": {noFile(), Selection{Targets: []string{"nodes"}, All: true, NamespaceSelector: new("team=a")}, "list everywhere"},
		"a Namespace is in itself":  {noFile(), Selection{Targets: []string{"ns"}, All: true, NamespaceSelector: new("team=a")}, "list everywhere, in team=a"},
		"a placeholder gives way":   {placeholder, Selection{Targets: web, Namespace: "shop"}, "get shop/web"},
		"also to -A":                {placeholder, Selection{All: true, AllNamespaces: true}, "list everywhere"},
		"a name and a field":        {noFile(), Selection{Targets: web, AllNamespaces: true, FieldSelector: "a=b"}, "list everywhere a=b,metadata.name=web"},
		"only to what is given":     {placeholder, Selection{Targets: web}, "get lab/web"},
	} {
		if m := matchesOf(t, c.selection, c.patch)[0]; m.Err != nil || requestFor(m) != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, requestFor(m), m.Err, c.want)
		}
	}
}

func TestContradictionsAreRefused(t *testing.T) {
	for want, c := range map[string]struct {
		patch     *manifest.Patch
		selection Selection
	}{
		`the patch is for "web", but the target is "api"`: {fileFor("", "web"), Selection{Targets: []string{"deploy/api"}}},
		"the patch has a selector":                        {selecting("a=b"), Selection{Targets: []string{"deploy/api"}}},
		"which deploy?":                                   {noFile(), Selection{Targets: []string{"deploy"}}},
		"no object is named":                              {fileFor("", ""), Selection{}},
		"--all and -l contradict":                         {fileFor("", ""), Selection{All: true, Selector: "a=b"}},
		"-l and --all choose among":                       {fileFor("", "web"), Selection{Selector: "a=b"}},
		"--field-selector chooses among":                  {fileFor("", "web"), Selection{FieldSelector: "a=b"}},
		"but the target is v1 ConfigMap":                  {fileFor("", "web"), Selection{Targets: []string{"cm/web"}}},
		`but -n says "lab"`:                               {fileFor("shop", "web"), Selection{Namespace: "lab"}},
	} {
		queries, err := Queries([]*manifest.Patch{c.patch}, c.selection)
		if err == nil {
			err = Offline(queries[0]).Err
		}
		if problem.ClassOf(err) != problem.Invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEachNamedObjectIsReadOnceAndGetsItsOwnAnswer(t *testing.T) {
	matches := matchesOf(t, Selection{},
		fileFor("shop", "web"), fileFor("lab", "web"), selecting("a=b"), fileFor("shop", "web"), fileFor("shop", "locked"))
	reads := readsFor(matches)
	if len(reads) != 3 {
		t.Fatalf("got %d reads, want 3", len(reads))
	}
	reads[0].Object, reads[1].Err, reads[2].Err = deployment(t, "name: web, namespace: shop"), errNotFound, errForbidden
	matches = Finder{Context: "prod", CanWait: true}.withNamedObjects(matches, reads)
	for i, want := range []struct {
		objects string
		class   problem.Class
	}{{"shop/web", problem.None}, {"", problem.NotFound}, {"", problem.None}, {"shop/web", problem.None}, {"", problem.Cluster}} {
		if m := matches[i]; namesOf(m.Objects) != want.objects || problem.ClassOf(m.Err) != want.class {
			t.Errorf("match %d: got %q, %v; want %+v", i, namesOf(m.Objects), m.Err, want)
		}
	}
	if want := `not found in namespace "lab" of context "prod"; check the name, or pass --wait-for-target`; !strings.Contains(matches[1].Err.Error(), want) {
		t.Errorf("got %v, want %q", matches[1].Err, want)
	}
}

func TestOnlyWhatIsAbsentAndOptionalIsSkipped(t *testing.T) {
	optional := fileFor("", "web")
	optional.Optional = new(true)
	for name, c := range map[string]struct {
		patch *manifest.Patch
		flag  *bool
		err   error
		want  bool
	}{
		"by default":         {fileFor("", "web"), nil, errNotFound, false},
		"by the flag":        {fileFor("", "web"), new(true), errNotFound, true},
		"by the patch":       {optional, nil, errNotFound, true},
		"the flag overrules": {optional, new(false), errNotFound, false},
		"never if forbidden": {optional, new(true), errForbidden, false},
	} {
		matches := matchesOf(t, Selection{IgnoreNotFound: c.flag}, c.patch)
		reads := readsFor(matches)
		reads[0].Err = c.err
		if got := (Finder{}).withNamedObjects(matches, reads)[0].IsSkipped(); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestOneTypeWithAMatchExcusesTheOthersOfItsPatch(t *testing.T) {
	matches := matchesOf(t, Selection{Targets: []string{"deploy,sts,ds"}, Selector: "app=web"}, noFile(), noFile())
	for i := range matches {
		matches[i].Err = Finder{}.noMatch(matches[i])
	}
	matches[0].Objects, matches[0].Err, matches[2].Err = []*unstructured.Unstructured{deployment(t, "name: web")}, nil, errForbidden
	var got []problem.Class
	for _, m := range excuseEmptyTypes(matches) {
		got = append(got, problem.ClassOf(m.Err))
	}
	if want := []problem.Class{problem.None, problem.None, problem.Cluster, problem.NotFound, problem.NotFound, problem.NotFound}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestATargetWithANameIsNeverExcused(t *testing.T) {
	matches := matchesOf(t, Selection{Targets: []string{"deploy/web", "deploy/api"}, AllNamespaces: true}, noFile())
	matches[0].Objects, matches[1].Err = []*unstructured.Unstructured{deployment(t, "name: web")}, Finder{}.noMatch(matches[1])
	if m := excuseEmptyTypes(matches)[1]; !m.IsAbsent() || m.IsHopeless() {
		t.Errorf("got %v, want an absence that can be waited for", m.Err)
	}
}

func TestANamespaceCountsAsBeingInItself(t *testing.T) {
	for text, want := range map[string]bool{
		"kind: Namespace, metadata: {name: shop}": true, "kind: Namespace, metadata: {name: lab}": false,
		"kind: Pod, metadata: {name: lab, namespace: shop}": true, "kind: Pod, metadata: {name: shop, namespace: lab}": false,
	} {
		if got := isIn([]string{"bank", "shop"}, objectOf(t, text)); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}

func TestASelectorNeverFindsWhatKpatchKeepsItsOwnDataIn(t *testing.T) {
	found, err := targetsAmong(cluster.List{Items: []*unstructured.Unstructured{
		objectOf(t, "apiVersion: v1, kind: ConfigMap, metadata: {name: kpatch-set-a, labels: {kpatch.io/patch-set: a}}"),
		objectOf(t, "apiVersion: v1, kind: Secret, metadata: {name: kpatch-undo-1, labels: {"+marks.TargetLabel+": uid}}"),
		objectOf(t, "apiVersion: v1, kind: Secret, metadata: {name: kpatch-undo-notes}"),
	}}, nil, cluster.Resource{}, metav1.ListOptions{})
	if namesOf(found) != "kpatch-undo-notes" || err != nil {
		t.Errorf("got %q, %v", namesOf(found), err)
	}
}

func TestARefusedListIsTheUsersFaultOnlyWithAFieldSelector(t *testing.T) {
	for selector, want := range map[string]problem.Class{"a=b": problem.Invalid, "": problem.Cluster} {
		_, err := targetsAmong(cluster.List{}, apierrors.NewBadRequest("no"), deployments, metav1.ListOptions{FieldSelector: selector})
		if problem.ClassOf(err) != want {
			t.Errorf("%q: got %v", selector, err)
		}
	}
}

func TestHowChosenNamespacesAreListed(t *testing.T) {
	everywhere, inOne, clusterScoped := Match{Resource: deployments}, Match{Resource: deployments, Ref: object.Ref{Namespace: "shop"}}, Match{Resource: cluster.Namespaces}
	if !everywhere.listsByNamespace(fewNamespaces) || everywhere.listsByNamespace(fewNamespaces+1) {
		t.Errorf("up to %d namespaces should be listed one by one, and no more", fewNamespaces)
	}
	if !everywhere.fallsBackOnNamespaces(0, errForbidden) || !everywhere.fallsBackOnNamespaces(manifest.MaxTargets+1, nil) {
		t.Error("a list that is forbidden or cut short should be repeated in each namespace")
	}
	if everywhere.fallsBackOnNamespaces(manifest.MaxTargets, nil) || everywhere.fallsBackOnNamespaces(0, errors.New("down")) {
		t.Error("no other list should be repeated")
	}
	for _, m := range []Match{inOne, clusterScoped} {
		if m.listsByNamespace(1) || m.fallsBackOnNamespaces(0, errForbidden) {
			t.Errorf("%s in %q has only one list", m.Resource.Name(), m.Ref.Namespace)
		}
	}
}

func TestTheEarliestDeadlineOfTheAbsentCounts(t *testing.T) {
	matches := matchesOf(t, Selection{}, fileFor("", "1"), fileFor("", "30"), fileFor("", "20"), fileFor("", "unawaited"))
	for i := range matches[1:] {
		matches[i+1].Err = Finder{}.missing(matches[i+1])
	}
	positions, earliest := stillAwaited(matches, func(m Match) (time.Time, bool) {
		var seconds int64
		_, err := fmt.Sscan(m.Ref.Name, &seconds)
		return time.Unix(seconds, 0), err == nil
	})
	if !slices.Equal(positions, []int{1, 2}) || earliest.Unix() != 20 {
		t.Errorf("got %v until second %d", positions, earliest.Unix())
	}
}

func TestAmongManifests(t *testing.T) {
	stream := []*unstructured.Unstructured{
		deployment(t, "name: web, namespace: shop, labels: {app: web}"), deployment(t, "name: web, namespace: lab, labels: {app: web}"),
		deployment(t, "name: api"), objectOf(t, "apiVersion: v1, kind: Service, metadata: {name: api, labels: {app: web}}"),
		objectOf(t, "apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {team: a}}"),
		objectOf(t, "apiVersion: v1, kind: Namespace, metadata: {name: lab}"),
	}
	for name, c := range map[string]struct {
		patch     *manifest.Patch
		selection Selection
		want      string
		class     problem.Class
	}{
		"by name":                  {fileFor("lab", "web"), Selection{}, "lab/web", problem.None},
		"no namespace matches any": {fileFor("shop", "api"), Selection{}, "api", problem.None},
		"an ambiguous name":        {fileFor("", "web"), Selection{}, "", problem.Invalid},
		"a missing name":           {fileFor("", "db"), Selection{}, "", problem.NotFound},
		"by label, of one kind":    {selecting("app=web"), Selection{}, "shop/web lab/web", problem.None},
		"by namespace label":       {selecting("app=web"), Selection{NamespaceSelector: new("team=a")}, "shop/web", problem.None},
		"by field":                 {fileFor("", ""), Selection{FieldSelector: "metadata.name!=web"}, "api", problem.None},
		"a misspelt field":         {fileFor("", ""), Selection{FieldSelector: "metadata.nme!=web"}, "", problem.Invalid},
	} {
		m := Among(stream, []*Query{matchesOf(t, c.selection, c.patch)[0].Query})[0]
		if namesOf(m.Objects) != c.want || problem.ClassOf(m.Err) != c.class {
			t.Errorf("%s: got %q, %v", name, namesOf(m.Objects), m.Err)
		}
	}
}

func TestAKindInTheWrongCaseIsCalledThat(t *testing.T) {
	patch := fileFor("", "web")
	patch.Ref.Kind = "deployment"
	m := Among([]*unstructured.Unstructured{deployment(t, "name: web")}, []*Query{matchesOf(t, Selection{}, patch)[0].Query})[0]
	if !m.IsAbsent() || !strings.Contains(m.Err.Error(), "case-sensitive") {
		t.Errorf("got %v", m.Err)
	}
}
