package fleet

import (
	"slices"

	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/wait"
)

// followSelectors lets the wait follow each selector, for the targets that were not also named.
func followSelectors(c *Cluster) {
	selections := make([]*wait.Selection, len(c.Matches))
	for i, m := range c.Matches {
		if m.Query.Lists() {
			selections[i] = selectionOf(m)
		}
	}
	for _, t := range c.targets {
		if !slices.ContainsFunc(t.entries, func(e *entry) bool { return selections[e.order] == nil }) {
			t.selection = selections[t.entries[0].order]
		}
	}
}

// selectionOf narrows a namespace selector to the namespaces in which it has found something.
func selectionOf(m find.Match) *wait.Selection {
	options := m.Query.ListOptions()
	selection := &wait.Selection{Resource: m.Resource, Namespace: m.Ref.Namespace, Labels: options.LabelSelector, Fields: options.FieldSelector}
	for _, obj := range m.Objects {
		if m.Query.NamespaceSelector != "" && obj != nil && !slices.Contains(selection.Only, obj.GetNamespace()) {
			selection.Only = append(selection.Only, obj.GetNamespace())
		}
	}
	return selection
}

// addNewcomers gives the objects that came to match a selector during the wait their place among its other results.
func addNewcomers(c *Cluster, results []wait.Result) {
	if len(results) == 0 {
		return
	}
	// A wait that looks at its targets again finds the newcomers of the one before anew.
	c.entries = slices.DeleteFunc(c.entries, func(e *entry) bool { return e.target != nil && c.target(e.ref) != e.target })
	c.newcomers = nil
	for i, result := range results {
		peer := c.targets[slices.IndexFunc(c.targets, func(t *target) bool { return t.selection == result.Selection })]
		e := c.run.newEntry(peer.entries[0].source, result.Ref, Unchanged)
		e.order = peer.entries[0].order
		e.target = &target{cluster: c, batch: peer.batch, resource: peer.resource, ref: result.Ref, entries: []*entry{e}, waited: &results[i]}
		c.entries, c.newcomers = append(c.entries, e), append(c.newcomers, e.target)
	}
	slices.SortStableFunc(c.entries, func(a, b *entry) int { return a.order - b.order })
}
