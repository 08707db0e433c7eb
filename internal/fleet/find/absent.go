package find

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

var (
	// ErrMissing marks an object that is named, and is not there.
	ErrMissing = errors.New("not found")
	// ErrNoMatch marks a selector that no object matches.
	ErrNoMatch = errors.New("nothing matches")
)

// excuseEmptyTypes follows kubectl: of deploy,sts -l app=web, one type with a match is enough.
func excuseEmptyTypes(matches []Match) []Match {
	matched := map[*manifest.Patch]bool{}
	for _, m := range matches {
		matched[m.Query.Patch] = matched[m.Query.Patch] || len(m.Objects) > 0
	}
	for i, m := range matches {
		if matched[m.Query.Patch] && m.Ref.Name == "" && errors.Is(m.Err, ErrNoMatch) {
			matches[i].Err = nil
		}
	}
	return matches
}

// IsAbsent reports whether the object, the kind or any match of the selector is not there, and so may yet appear.
func (m Match) IsAbsent() bool { return problem.ClassOf(m.Err) == problem.NotFound }

// IsHopeless reports whether the match has an error that no waiting would mend.
func (m Match) IsHopeless() bool { return m.Err != nil && !m.IsAbsent() }

// Awaiting says what an absent match waits for, in words that follow "waiting for".
func (m Match) Awaiting() string {
	switch {
	case errors.Is(m.Err, cluster.ErrNotServed):
		return "the cluster to serve its kind"
	case m.Query.Selector != "" && m.Query.Lists():
		return "an object that matches " + m.Query.Selector
	}
	return "it to be created"
}

// IsSkipped reports whether the query found nothing, and is allowed to.
func (m Match) IsSkipped() bool { return m.Query.Optional && m.IsAbsent() }

// Absence says what an absent match lacks.
func (m Match) Absence() string {
	switch {
	case errors.Is(m.Err, cluster.ErrNotServed):
		return "the cluster does not serve its kind"
	case errors.Is(m.Err, ErrNoMatch):
		return "nothing matches " + m.Query.criteria()
	}
	return "not found"
}

func (f Finder) missing(m Match) error {
	return problem.At(m.Query.Patch.LocateHeader("name"), problem.NotFound,
		"%w%s; check the name%s", ErrMissing, f.where(m.Ref), f.offerFlags("if it is yet to be created"))
}

func (f Finder) noMatch(m Match) error {
	return problem.At(m.Query.Patch.At, problem.NotFound,
		"%w %s%s; check it with kubectl get%s", ErrNoMatch, m.Query.criteria(), f.where(m.Ref), f.offerFlags("if it is yet to come"))
}

// offerFlags ends an error with the flags that the command has for something absent.
func (f Finder) offerFlags(whenToWait string) string {
	if f.CanWait {
		return ", or pass --wait-for-target " + whenToWait + ", or --ignore-not-found to skip it"
	}
	return ", or pass --ignore-not-found to skip it"
}

// criteria reads "the selector app=web and the namespace selector team=a".
func (q *Query) criteria() string {
	var parts []string
	for _, part := range [][2]string{
		{"the name", q.Ref.Name}, {"the selector", q.Selector},
		{"the field selector", q.selection.FieldSelector},
	} {
		if part[1] != "" {
			parts = append(parts, part[0]+" "+part[1])
		}
	}
	objects := cmp.Or(strings.Join(parts, " and "), "--all")
	if q.NamespaceSelector == "" {
		return objects
	}
	return objects + " and the namespace selector " + q.NamespaceSelector
}

// where reads ` in namespace "shop" of context "prod"`.
func (f Finder) where(ref object.Ref) string {
	switch {
	case ref.Namespace != "" && f.Context != "":
		return fmt.Sprintf(" in namespace %q of context %q", ref.Namespace, f.Context)
	case ref.Namespace != "":
		return fmt.Sprintf(" in namespace %q", ref.Namespace)
	case f.Context != "":
		return fmt.Sprintf(" in context %q", f.Context)
	}
	return ""
}
