package fleet

import (
	"context"
	"slices"

	"k8s.io/client-go/util/workqueue"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/fleet/patchset"
	"kpatch.io/kpatch/internal/fleet/pin"
	"kpatch.io/kpatch/internal/fleet/restart"
	"kpatch.io/kpatch/internal/kube/object"
)

// A Cluster is the part of a run that happens in one context.
type Cluster struct {
	run *Run
	// name and stage are the cluster's context and its place in --contexts, from 1. Without that flag they are zero.
	name       string
	stage      int
	connection Connection
	engine     apply.Engine
	restarter  *restart.Restarter
	pins       *pin.Pins
	// set is nil without --patch-set.
	set *patchset.Set

	// Matches is what Run.Find has found for each query.
	Matches []find.Match
	// entries are in input order, and targets in the order of their first entries.
	entries []*entry
	targets []*target
	byKey   map[targetKey]*target
	// newcomers came to match a selector during a wait. They have an entry, and are not among the targets.
	newcomers []*target
	// errs belong to no object.
	errs []error
}

// target returns the run's target for an object, or nil.
func (c *Cluster) target(ref object.Ref) *target { return c.byKey[keyOf(ref)] }

// warn takes a zero ref for a warning about no one object.
func (c *Cluster) warn(ref object.Ref, text string) {
	c.run.env.Observer.Warn(Warning{Context: c.name, Ref: ref, Text: text})
}

func (c *Cluster) fail(err error) {
	if err != nil {
		c.errs = append(c.errs, err)
	}
}

// abandon gives up on a cluster before any object is read. The patches that name their own kind are reported as skipped.
func (c *Cluster) abandon(err error) {
	c.fail(err)
	for i, q := range c.input().Queries {
		ref := q.Ref
		if c.Matches != nil {
			ref = c.Matches[i].Ref
		}
		if ref.Kind != "" && q.TypeName == "" {
			c.entries = append(c.entries, c.run.newEntry(q.Patch, ref, Skipped))
		}
	}
}

func (c Connection) finder() find.Finder {
	return find.Finder{Client: c.Client, Context: c.Context, Namespace: c.Namespace}
}

// byCluster groups targets by their cluster, and keeps their order.
func byCluster(targets []*target) [][]*target {
	var groups [][]*target
	positions := map[*Cluster]int{}
	for _, t := range targets {
		if _, known := positions[t.cluster]; !known {
			positions[t.cluster], groups = len(groups), append(groups, nil)
		}
		groups[positions[t.cluster]] = append(groups[positions[t.cluster]], t)
	}
	return groups
}

// eachTarget works on targets of any clusters: the clusters side by side, and in each as many at once as its client allows.
func eachTarget(targets []*target, work func(*target)) {
	sideBySide(byCluster(targets), func(group []*target) {
		group[0].cluster.connection.Client.Each(len(group), func(i int) { work(group[i]) })
	})
}

func sideBySide[T any](items []T, work func(T)) { inParallel(len(items), items, work) }

// inParallel works on every item even after a signal, since each has to end up with a result.
func inParallel[T any](atOnce int, items []T, work func(T)) {
	workqueue.ParallelizeUntil(context.Background(), atOnce, len(items), func(i int) { work(items[i]) })
}

// where returns the items that keep accepts, in a new slice.
func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
