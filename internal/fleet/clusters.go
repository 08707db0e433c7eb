package fleet

import (
	"context"
	"slices"
	"sync"
	"time"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/kube/object"
)

// A clusterRun is the part of a run that happens in one cluster.
type clusterRun struct {
	// name and stage are the cluster's context and its place in --contexts, from 1. Without that flag they are zero.
	name  string
	stage int
	Connection
	engine   apply.Engine
	observer Observer
	// workloads lists what runs pods, and began is when the command started.
	workloads *find.Workloads
	began     time.Time
	isStrict  bool

	// entries are in input order, and targets in the order of their first entries.
	entries []*entry
	targets []*target
	byKey   map[targetKey]*target
	// set is nil without --patch-set.
	set *membership
	// errs belong to no object.
	errs []error
}

// clusterRuns are clusters in the order of their stages.
type clusterRuns []*clusterRun

func newClusterRun(j job, name string, stage int) *clusterRun {
	return &clusterRun{name: name, stage: stage, observer: j.Observer, began: j.Began, isStrict: j.Strict, byKey: map[targetKey]*target{}}
}

// newClusterRuns returns the clusters of a job, with no connection yet.
func newClusterRuns(j job) clusterRuns {
	if len(j.Stages) == 0 {
		return clusterRuns{newClusterRun(j, "", 0)}
	}
	var clusters clusterRuns
	for i, contexts := range j.Stages {
		for _, name := range contexts {
			clusters = append(clusters, newClusterRun(j, name, i+1))
		}
	}
	return clusters
}

// connect prepares a client for each cluster, and sends nothing.
func connect(j job) clusterRuns {
	clusters := newClusterRuns(j)
	for _, c := range clusters {
		connection, err := j.Connect(c.name)
		if err != nil {
			c.abandon(j, err)
		}
		c.Connection, c.workloads = connection, &find.Workloads{Client: connection.Client}
		c.engine = apply.Engine{Client: connection.Client, Secrets: j.Secrets, Announce: c.warn}
	}
	return clusters
}

// clustersAtOnce bounds the memory of reading and planning, since each cluster may send a schema of several megabytes.
// Writes and waits are not bound by it.
const clustersAtOnce = 20

// each takes a step in all the clusters side by side, but not in those that have been abandoned.
func (clusters clusterRuns) each(step func(*clusterRun)) {
	slots := make(chan struct{}, clustersAtOnce)
	sideBySide(where(clusters, func(c *clusterRun) bool { return len(c.errs) == 0 }), func(c *clusterRun) {
		slots <- struct{}{}
		defer func() { <-slots }()
		step(c)
	})
}

func sideBySide[T any](items []T, work func(T)) {
	var workers sync.WaitGroup
	for _, item := range items {
		workers.Go(func() { work(item) })
	}
	workers.Wait()
}

// blocked reports whether anything has gone wrong so far, in any cluster.
func (clusters clusterRuns) blocked() bool {
	return slices.ContainsFunc(clusters, func(c *clusterRun) bool {
		return len(c.errs) > 0 || slices.ContainsFunc(c.entries, func(e *entry) bool { return e.err != nil || e.target != nil && e.target.blocked() })
	})
}

// foundNothing reports whether no cluster has either a target or an error.
func (clusters clusterRuns) foundNothing() bool {
	return !slices.ContainsFunc(clusters, func(c *clusterRun) bool { return len(c.entries)+len(c.errs) > 0 })
}

func (c *clusterRun) finder() find.Finder {
	return find.Finder{Client: c.Client, Context: c.Context, Namespace: c.Namespace}
}

// warn takes a zero ref for a warning about no one object.
func (c *clusterRun) warn(ref object.Ref, text string) {
	c.observer.Warn(Warning{Context: c.name, Ref: ref, Text: text})
}

func (c *clusterRun) fail(err error) {
	if err != nil {
		c.errs = append(c.errs, err)
	}
}

// abandon gives up on a cluster before any object is read. The patches that name their own kind are reported as skipped.
func (c *clusterRun) abandon(j job, err error) {
	c.fail(err)
	for _, q := range j.queries {
		c.skip(j, q, q.Ref)
	}
}

func (c *clusterRun) skip(j job, q *find.Query, ref object.Ref) {
	if ref.Kind != "" && q.TypeName == "" {
		c.entries = append(c.entries, newEntry(j, q.Patch, ref, Skipped))
	}
}

// A planFunc works out what a command does to one target. It writes nothing.
type planFunc func(context.Context, *target) *apply.Result

// plan gives a plan to each target that has none. A target loses its plan when it gains an entry.
func (c *clusterRun) plan(ctx context.Context, planTarget planFunc) {
	unplanned := where(c.targets, func(t *target) bool { return t.plan == nil })
	c.Client.Each(len(unplanned), func(i int) { unplanned[i].plan = planTarget(ctx, unplanned[i]) })
	warnOfSteps(unplanned)
}

// warnOfSteps may repeat a warning, since the observer shows each only once.
func warnOfSteps(targets []*target) {
	for _, t := range targets {
		for _, step := range t.plan.Steps {
			for _, text := range step.Warnings {
				t.cluster.warn(t.ref, text)
			}
		}
	}
}

// warnOfConsequences says what some targets' writes do to others. A run that is refused does none of that.
func warnOfConsequences(targets []*target) {
	for _, t := range targets {
		for _, step := range t.plan.Steps {
			for _, text := range step.Consequences {
				t.cluster.warn(t.ref, text)
			}
		}
	}
}

// where returns the items that keep accepts, in a new slice.
func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
