package fleet

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/capture"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

// Loaded is an object with its schema, its owners and its whole records, for the commands that write patches rather than apply them.
type Loaded struct {
	capture.Live
	Query *find.Query
	// Err says why the rest could not be read.
	Err error
}

// Load reads the objects of a job that has one cluster. wants, unless it is nil, chooses by their metadata among those that are listed,
// and a job with no queries then looks through every kind. The matches tell what was not found.
func Load(ctx context.Context, env Env, job Job, wants func(*unstructured.Unstructured) bool) ([]Loaded, []find.Match, error) {
	var loaded []Loaded
	run := Connect(env, job)
	run.Each(ctx, func(ctx context.Context, c *Cluster) {
		c.findWanted(ctx, wants)
		var loads []func() Loaded
		// The command line may name an object twice.
		seen := map[object.Ref]bool{}
		for _, m := range c.Matches {
			if errors.Is(m.Err, cluster.ErrNoAccess) {
				c.fail(m.Err)
				return
			}
			for _, obj := range m.Objects {
				if ref := m.Resource.Ref(obj.GetNamespace(), obj.GetName()); !seen[ref] {
					seen[ref], loads = true, append(loads, func() Loaded { return c.load(ctx, m, obj) })
				}
			}
		}
		loaded = make([]Loaded, len(loads))
		c.connection.Client.Each(len(loads), func(i int) { loaded[i] = loads[i]() })
	})
	c := run.clusters[0]
	return loaded, c.Matches, errors.Join(joinDistinct(ctx, c.errs), context.Cause(ctx))
}

func (c *Cluster) findWanted(ctx context.Context, wants func(*unstructured.Unstructured) bool) {
	job, finder := c.run.job, c.connection.finder()
	finder.Wants = wants
	switch {
	case wants == nil:
		c.Matches = finder.Objects(ctx, job.Queries)
	case len(job.Queries) > 0:
		c.Matches = finder.Patched(ctx, job.Queries, nil)
	default:
		matches, warnings, err := finder.Scan(ctx, job.Selection, nil)
		for _, text := range warnings {
			c.warn(object.Ref{}, text)
		}
		c.Matches = matches
		c.fail(err)
	}
}

func (c *Cluster) load(ctx context.Context, m find.Match, obj *unstructured.Unstructured) Loaded {
	plan := c.engine.Plan(ctx, m.Resource, obj, noChange{})
	parser, err := c.connection.Client.Discovery.Schema(ctx, m.Resource)
	ref := m.Resource.Ref(obj.GetNamespace(), obj.GetName())
	schema := fields.Schema{ParseableType: parser, KeysOf: func(path fields.Path) []string { return kinds.EntryKeys(ref.GroupKind(), path.String()) }}
	return Loaded{Live: capture.Live{Ref: ref, Schema: schema, State: plan.Before}, Query: m.Query, Err: errors.Join(plan.Err, err)}
}

// noChange is the operation for which the engine only takes its snapshot, with the values from any companion.
type noChange struct{}

func (noChange) Plan(_ planner.Server, snapshot planner.Snapshot) planner.Plan {
	return planner.Plan{Snapshot: snapshot, After: snapshot.Before}
}
