package fleet

import (
	"cmp"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/fleet/restart"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// Collect turns the matches into entries that stand for action, and groups those by object.
func (c *Cluster) Collect(action Action) {
	matches := c.Matches
	if i := slices.IndexFunc(matches, func(m find.Match) bool { return errors.Is(m.Err, cluster.ErrNoAccess) }); i >= 0 {
		c.abandon(matches[i].Err)
		return
	}
	entryFor := func(i int, source *manifest.Patch, live *unstructured.Unstructured) *entry {
		m, ref := matches[i], matches[i].Ref
		if live != nil {
			ref = m.Resource.Ref(live.GetNamespace(), live.GetName())
		}
		e := c.run.newEntry(source, ref, action)
		e.order, e.optional = i, m.Query.Optional
		if patch := e.patch(); patch != nil {
			patch.Selected = m.Query.Lists()
		}
		return e
	}
	for i, m := range matches {
		if caveat := m.Caveat(); caveat != "" {
			c.warn(m.Ref, caveat)
		}
		if m.Err != nil {
			e := entryFor(i, m.Query.Patch, nil)
			if m.IsSkipped() {
				e.ref, e.absence = m.Label(), m.Absence()
			} else {
				e.err = m.Err
			}
			c.entries = append(c.entries, e)
		}
		sources, err := c.sourcesOf(m)
		for _, live := range m.Objects {
			for _, source := range sources {
				e := entryFor(i, source, live)
				e.err = cmp.Or(e.err, err)
				c.add(e, m.Resource, live)
			}
		}
	}
	// These come last, so that the patches which still match an object get the numbers that apply gave them.
	for i, m := range matches {
		for _, live := range m.Deselected {
			if e := entryFor(i, m.Query.Patch, live); marks.Carries(live, c.identityFor(e)) {
				c.add(e, m.Resource, live)
			}
		}
	}
	slices.SortStableFunc(c.entries, func(a, b *entry) int { return a.order - b.order })
	if err := find.CheckCount(len(c.targets)); err != nil {
		c.entries, c.targets, c.errs = nil, nil, append(c.errs, err)
	}
}

// sourcesOf returns the patches that a match's patch comes to, now that it is known how its kind takes a status.
func (c *Cluster) sourcesOf(m find.Match) ([]*manifest.Patch, error) {
	if m.Resource.HasStatusAsField() {
		return m.Query.Patch.WithStatusAsField(), nil
	}
	warning, err := m.Query.Patch.CheckStatus()
	if warning.Text != "" {
		c.run.env.Observer.Warn(Warning{At: warning.At, Text: warning.Text})
	}
	return []*manifest.Patch{m.Query.Patch}, err
}

// add puts an entry on the target for its object, and makes that target if it is the first.
// It is also the way in for an entry that no patch of the input asks for: add it, and call plan again.
func (c *Cluster) add(e *entry, resource cluster.Resource, live *unstructured.Unstructured) {
	t, known := c.byKey[keyOf(e.ref)]
	if !known {
		t = &target{cluster: c, resource: resource, ref: e.ref, live: live}
	}
	// The command line may name an object twice.
	if slices.ContainsFunc(t.entries, func(other *entry) bool { return other.source.IsCopyOf(e.source) }) {
		return
	}
	if e.manager != "" {
		*e.identity() = c.identityFor(e)
	}
	if t.resource.Version != resource.Version && e.err == nil {
		e.err = problem.At(e.source.At, problem.Invalid,
			"an earlier patch has this object as %s, and this one as %s; use one API version, or two runs", t.ref.APIVersion, e.ref.APIVersion)
	}
	c.entries = append(c.entries, e)
	if e.err != nil {
		return
	}
	if !known {
		c.byKey[keyOf(e.ref)], c.targets = t, append(c.targets, t)
	}
	e.target, t.entries, t.plan = t, append(t.entries, e), nil
	if t.holdsData() {
		e.trigger = &restart.Trigger{
			Restarter: c.restarter, Config: e.ref, Live: t.live, Source: e.source, Subject: e.subject, Settings: e.settings, Reverts: e.action.undoes(),
		}
	}
}

// identityFor numbers the patches that would otherwise share a field manager on one object: name, name#2 and so on.
func (c *Cluster) identityFor(e *entry) object.Identity {
	nth := 1
	if t := c.target(e.ref); t != nil {
		nth += len(where(t.entries, func(other *entry) bool { return other.manager == e.manager }))
	}
	return e.identity().Nth(nth)
}
