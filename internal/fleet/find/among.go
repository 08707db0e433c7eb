package find

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/problem"
)

// listedNames bounds how many of a stream's objects an error names.
const listedNames = 10

// A stream is a set of manifests that stands in for a cluster.
type stream struct {
	resources cluster.Offline
	// index has each object under its name, and under the empty name, which stands for all of its kind.
	index map[kindAndName][]candidate
	// kinds are spelt as kubectl does, in the order of their first objects.
	kinds []string
}

type kindAndName struct {
	kind schema.GroupKind
	name string
}

type candidate struct {
	*unstructured.Unstructured
	labels labels.Set
}

// Among is Finder.Objects for manifests that are in no cluster yet. An object with no namespace matches any,
// and so does a query with none.
func Among(objects []*unstructured.Unstructured, queries []*Query) []Match {
	s := stream{resources: cluster.ResourcesOfManifests(objects), index: map[kindAndName][]candidate{}}
	for _, obj := range objects {
		c := candidate{obj, labels.Set{}}
		for key, v := range view.Map(obj.Object).Child("metadata", "labels") {
			c.labels[key] = asText(v)
		}
		kind := obj.GroupVersionKind().GroupKind()
		if s.index[kindAndName{kind: kind}] == nil {
			s.kinds = append(s.kinds, strings.ToLower(kind.String()))
		}
		for _, name := range slices.Compact([]string{"", obj.GetName()}) {
			key := kindAndName{kind, name}
			s.index[key] = append(s.index[key], c)
		}
	}
	matches := make([]Match, len(queries))
	for i, q := range queries {
		matches[i] = s.match(q)
	}
	return excuseEmptyTypes(matches)
}

func (s stream) match(q *Query) Match {
	resource, known := s.resources.ByKind(q.Ref.GroupKind())
	if q.TypeName != "" {
		resource, known = s.resources.ByName(q.TypeName)
	}
	m := Match{Query: q, Ref: q.Ref}
	if known {
		m = q.in(resource, "")
	}
	if known && m.Err == nil {
		m.Objects, m.Err = s.choose(m)
	}
	if m.Err == nil && len(m.Objects) == 0 {
		m.Err = s.nothingFor(m)
	}
	return m
}

func (s stream) choose(m Match) ([]*unstructured.Unstructured, error) {
	var chosen []candidate
	for _, c := range s.index[kindAndName{m.Ref.GroupKind(), m.Ref.Name}] {
		if namespace := c.GetNamespace(); m.Ref.Namespace == "" || namespace == "" || namespace == m.Ref.Namespace {
			chosen = append(chosen, c)
		}
	}
	narrow := s.inOneNamespace
	if m.Query.Lists() {
		narrow = s.selected
	}
	chosen, err := narrow(m, chosen)
	var objects []*unstructured.Unstructured
	for _, c := range chosen {
		objects = append(objects, c.Unstructured)
	}
	return objects, err
}

// inOneNamespace keeps a patch that names one object from reaching its namesakes in other namespaces.
func (s stream) inOneNamespace(m Match, named []candidate) ([]candidate, error) {
	var namespaces []string
	for _, c := range named {
		namespaces = append(namespaces, c.GetNamespace())
	}
	switch namespaces = slices.Compact(slices.Sorted(slices.Values(namespaces))); {
	case len(namespaces) < 2 || m.Ref.Namespace != "" || !m.Resource.Namespaced:
		return named, nil
	case namespaces[0] == "":
		return slices.DeleteFunc(named, func(c candidate) bool { return c.GetNamespace() != "" }), nil
	}
	return nil, m.Query.invalid("the stream has this name in several namespaces (%s); choose one with metadata.namespace or -n, "+
		"or all with --namespace-selector=''", someOf(namespaces))
}

func (s stream) selected(m Match, all []candidate) ([]candidate, error) {
	byLabel, labelErr := labels.Parse(m.Query.Selector)
	byNamespace, namespaceErr := labels.Parse(m.Query.NamespaceSelector)
	byField, fieldErr := fields.ParseSelector(m.Query.selection.FieldSelector)
	if err := cmp.Or(labelErr, namespaceErr, fieldErr); err != nil {
		return nil, m.Query.invalid("%w", err)
	}
	if err := checkFields(m, byField, all); err != nil {
		return nil, err
	}
	var chosen []candidate
	for _, c := range all {
		if !byLabel.Matches(c.labels) || !byField.Empty() && !byField.Matches(fieldsOf{c.Object, m.Ref.Namespace}) {
			continue
		}
		switch matches, err := s.namespaceMatches(m, c, byNamespace); {
		case err != nil:
			return nil, err
		case matches:
			chosen = append(chosen, c)
		}
	}
	return chosen, nil
}

// checkFields refuses a field that no object has, since a misspelt one would match them all under !=.
func checkFields(m Match, selector fields.Selector, all []candidate) error {
	for _, term := range selector.Requirements() {
		has := func(c candidate) bool { return fieldsOf{content: c.Object}.Has(term.Field) }
		if len(all) > 0 && !slices.ContainsFunc(all, has) {
			return problem.New(problem.Invalid, "%w for %s: none in the stream has %s; every kind has metadata.name and metadata.namespace",
				errBadFieldSelector, m.Resource.Name(), term.Field)
		}
	}
	return nil
}

// namespaceMatches takes a namespace's labels from its manifest. Without one, only the label that holds its name is known.
func (s stream) namespaceMatches(m Match, c candidate, selector labels.Selector) (bool, error) {
	if selector.Empty() || !m.hasNamespaces() {
		return true, nil
	}
	name := cmp.Or(c.GetNamespace(), m.Query.selection.Namespace)
	if !m.Resource.Namespaced {
		name = c.GetName()
	}
	if name == "" {
		return true, nil
	}
	known := labels.Set{corev1.LabelMetadataName: name}
	if manifests := s.index[kindAndName{schema.GroupKind{Kind: "Namespace"}, name}]; len(manifests) > 0 {
		return selector.Matches(labels.Merge(manifests[0].labels, known)), nil
	}
	terms, _ := selector.Requirements()
	if slices.ContainsFunc(terms, func(term labels.Requirement) bool { return !known.Has(term.Key()) }) {
		return false, m.Query.invalid("the stream has no Namespace %q, so its labels are unknown; add that manifest, or select by the label %s",
			name, corev1.LabelMetadataName)
	}
	return selector.Matches(known), nil
}

// fieldsOf gives a field selector the values of a manifest, which is in namespace unless it names its own.
type fieldsOf struct {
	content   view.Map
	namespace string
}

const namespaceField = "metadata.namespace"

func (f fieldsOf) Has(field string) bool {
	return field == namespaceField || f.content.Value(strings.Split(field, ".")...) != nil
}

func (f fieldsOf) Get(field string) string {
	text := asText(f.content.Value(strings.Split(field, ".")...))
	if field == namespaceField {
		return cmp.Or(text, f.namespace)
	}
	return text
}

func asText(v any) string {
	if v == nil {
		return ""
	}
	return fmt.Sprint(v)
}

func (s stream) nothingFor(m Match) error {
	var names []string
	ofKind := s.index[kindAndName{kind: m.Ref.GroupKind()}]
	for _, c := range ofKind[:min(len(ofKind), listedNames+1)] {
		names = append(names, strings.TrimPrefix(c.GetNamespace()+"/"+cmp.Or(c.GetName(), "one with no name"), "/"))
	}
	holds := "of this kind it has " + someOf(names)
	switch {
	case len(s.index) == 0:
		holds = "it holds no object at all"
	case len(names) == 0 && slices.Contains(s.kinds, strings.ToLower(m.Ref.GroupKind().String())):
		holds = "it has this kind, but kind: is case-sensitive, as in ConfigMap"
	case len(names) == 0:
		holds = "its only kinds are " + someOf(s.kinds)
	}
	if m.Ref.Namespace != "" {
		holds = fmt.Sprintf("for namespace %q; %s", m.Ref.Namespace, holds)
	}
	const remedy = "check the patch, or pass --ignore-not-found to skip it"
	if m.Query.Lists() {
		return problem.At(m.Query.Patch.At, problem.NotFound, "%w %s in the stream (%s); %s", ErrNoMatch, m.Query.criteria(), holds, remedy)
	}
	return problem.At(m.Query.Patch.LocateHeader("name"), problem.NotFound, "%w in the stream (%s); %s", ErrMissing, holds, remedy)
}

func someOf(names []string) string {
	if len(names) > listedNames {
		names = append(slices.Clone(names[:listedNames]), "...")
	}
	return strings.Join(names, ", ")
}
