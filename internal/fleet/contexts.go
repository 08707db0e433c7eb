package fleet

import (
	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/patch/manifest"
)

// ContextInput is what the input comes to in one context, with that context's values.
type ContextInput struct {
	Patches []*manifest.Patch
	Queries []*find.Query
}

// input returns the patches and queries that are for this cluster.
func (c *Cluster) input() ContextInput {
	if input, differs := c.run.job.ByContext[c.name]; differs {
		return input
	}
	return ContextInput{Patches: c.run.job.Patches, Queries: c.run.job.Queries}
}
