// Package fleet takes a command's steps in all its clusters: find the targets, plan, write batch by batch, wait, roll back.
// It returns results and sends events; it never prints.
//
// A Run has a Cluster for each context. There every patch becomes an entry on the target that it is for.
// All targets are planned before the first is written.
package fleet

import (
	"context"
	"slices"
	"time"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/fleet/pin"
	"kpatch.io/kpatch/internal/fleet/restart"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/wait"
)

// The defaults of --timeout, --grace and --stable-for.
const (
	DefaultTimeout   = 10 * time.Minute
	DefaultGrace     = time.Minute
	DefaultStableFor = 10 * time.Second
)

// Env is what a command runs in.
type Env struct {
	// Stages holds the contexts of each --contexts. With none, the run has one cluster, whose context goes by the name "".
	Stages [][]string
	// Connect is called once for each context, and not at all by a command that needs no cluster.
	Connect func(context string) (Connection, error)
	// Secrets learns the values of every Secret that the run sees. It is nil under --show-secrets.
	Secrets  *object.Redactor
	Observer Observer
	// Verify is nil without --verify. It may be called for several clusters at once.
	Verify func(context.Context, Check) error
	// Began is when the command started. The timeouts of the first batch count from it.
	Began time.Time
}

// Connection is a cluster, and what the kubeconfig says about it.
type Connection struct {
	Client *cluster.Client
	// Context is empty inside a cluster.
	Context   string
	Namespace string
	// Server is the address of the API server.
	Server string
}

// A Job says which patches and objects a run is about, and how it goes through them.
type Job struct {
	// Patches is empty for a command with no input, and Queries if that has no targets either.
	Patches []*manifest.Patch
	Queries []*find.Query
	// ByContext is nil unless those differ between the contexts. Patches then holds all their versions, and Queries those of the first context.
	ByContext map[string]ContextInput
	Selection find.Selection
	// Flags holds the flags that were given and that win over a patch's annotations.
	Flags manifest.Settings
	// HasInput is set for a command with -f or -p, and Whole if its documents may be whole manifests rather than patches.
	HasInput, Whole bool
	// PatchSet is the name of a set, or empty. AllPatches means whichever patches the targets have.
	PatchSet   string
	AllPatches bool
	TakeOver   bool
	Rollout
}

// Rollout says in which batches a run takes its objects, and how it waits for them.
type Rollout struct {
	Batches BatchSizes
	Wait    wait.Options
	// DefaultStableFor holds where neither a flag nor an annotation gives a margin.
	DefaultStableFor time.Duration
}

// SettingsOf returns what holds for a patch: its annotations, overruled by the flags.
func (j Job) SettingsOf(patch *manifest.Patch) manifest.Settings { return j.Flags.Over(patch.Settings) }

// NamedPatches returns the patch that --name or --field-manager stands for, or none.
func (j Job) NamedPatches() []object.Identity {
	if identity := identityOf(&manifest.Patch{}, j.Flags); identity.Manager != "" {
		return []object.Identity{identity}
	}
	return nil
}

// A Run is one job on its way through the clusters.
type Run struct {
	env       Env
	job       Job
	deadlines deadlines
	stages    []stage
	// clusters are those of all the stages, in order.
	clusters []*Cluster
}

// newRun returns a run whose clusters have no connection yet.
func newRun(env Env, job Job) *Run {
	r := &Run{env: env, job: job, deadlines: newDeadlines(env.Began, job.Flags, job.Patches)}
	for i, contexts := range env.Stages {
		var clusters stage
		for _, name := range contexts {
			clusters = append(clusters, &Cluster{run: r, name: name, stage: i + 1, byKey: map[targetKey]*target{}})
		}
		r.stages = append(r.stages, clusters)
	}
	if len(r.stages) == 0 {
		r.stages = []stage{{{run: r, byKey: map[targetKey]*target{}}}}
	}
	r.clusters = slices.Concat(r.stages...)
	return r
}

// Connect prepares a client for each cluster, and sends nothing.
func Connect(env Env, job Job) *Run {
	r := newRun(env, job)
	for _, c := range r.clusters {
		var err error
		if c.connection, err = env.Connect(c.name); err != nil {
			c.abandon(err)
		}
		client := c.connection.Client
		c.engine = apply.Engine{Client: client, Secrets: env.Secrets, Announce: c.warn}
		c.pins = pin.New(client)
		c.restarter = &restart.Restarter{Client: client, Began: env.Began, Strict: job.Wait.Strict, TakeOver: job.TakeOver}
	}
	return r
}

// Refuse is the outcome of a job whose input is bad. The patches that could be read are reported as skipped.
func Refuse(ctx context.Context, env Env, job Job, err error) Outcome {
	env.Stages = nil
	r := newRun(env, job)
	r.clusters[0].abandon(err)
	return r.outcome(ctx, eachStep(asWritten))
}

// clustersAtOnce bounds the memory of reading and planning, since each cluster may send a schema of several megabytes.
// Writes and waits are not bound by it.
const clustersAtOnce = 20

// Each takes a step in all the clusters side by side, within the run's timeout. It leaves out those that have failed as a whole.
func (r *Run) Each(ctx context.Context, step func(context.Context, *Cluster)) {
	ctx, cancel := r.deadlines.bound(ctx)
	defer cancel()
	inParallel(clustersAtOnce, where(r.clusters, func(c *Cluster) bool { return len(c.errs) == 0 }), func(c *Cluster) { step(ctx, c) })
}

// blocked reports whether anything has gone wrong so far, in any cluster.
func (r *Run) blocked() bool {
	return slices.ContainsFunc(r.clusters, func(c *Cluster) bool {
		return len(c.errs) > 0 || slices.ContainsFunc(c.entries, func(e *entry) bool { return e.failure() != nil || e.target != nil && e.target.blocked() })
	})
}

// FoundNothing reports whether no cluster has a target, an error, or a patch that is for other contexts.
func (r *Run) FoundNothing() bool {
	return !slices.ContainsFunc(r.clusters, func(c *Cluster) bool { return len(c.entries)+len(c.errs)+len(c.input().Elsewhere) > 0 })
}
