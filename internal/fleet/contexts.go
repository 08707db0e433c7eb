package fleet

import (
	"errors"
	"slices"

	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// ContextInput is what the input comes to in one context, with that context's values.
type ContextInput struct {
	Patches []*manifest.Patch
	Queries []*find.Query
	// Elsewhere has the queries of the patches that kpatch.io/contexts keeps out of the context.
	Elsewhere []*find.Query
}

// SetInput pairs the patches with the job's targets. versions has the patches of each context of the stages, or of the only one.
// With an error it still sets what it could pair.
func (j *Job) SetInput(stages [][]string, versions [][]*manifest.Patch) error {
	if len(versions) == 0 || len(versions[0]) == 0 {
		return nil
	}
	var err error
	j.Patches = versions[0]
	j.Queries, err = find.Queries(j.Patches, j.Selection)
	differs := func(patches []*manifest.Patch) bool { return !slices.Equal(patches, j.Patches) }
	if !slices.ContainsFunc(versions, differs) && !slices.ContainsFunc(j.Patches, isElsewhere) {
		return err
	}
	names := append(slices.Concat(stages...), "")
	j.Patches, j.ByContext = slices.Concat(versions...), map[string]ContextInput{}
	var errs []error
	for i, patches := range versions {
		queries, err := find.Queries(patches, j.Selection)
		for _, fault := range problem.Split(err) {
			if !slices.ContainsFunc(errs, func(other error) bool { return other.Error() == fault.Error() }) {
				errs = append(errs, fault)
			}
		}
		j.ByContext[names[i]] = ContextInput{
			Patches:   slices.DeleteFunc(slices.Clone(patches), isElsewhere),
			Queries:   where(queries, func(q *find.Query) bool { return !q.Patch.IsElsewhere }),
			Elsewhere: where(queries, func(q *find.Query) bool { return q.Patch.IsElsewhere }),
		}
	}
	// A template that stands for a skipped patch may name no real object, so a refusal does not list it.
	j.Queries = j.ByContext[names[0]].Queries
	return errors.Join(errs...)
}

func isElsewhere(patch *manifest.Patch) bool { return patch.IsElsewhere }

// In returns the input of a context, which without --contexts goes by the name "".
func (j Job) In(context string) ContextInput {
	if input, differs := j.ByContext[context]; differs {
		return input
	}
	return ContextInput{Patches: j.Patches, Queries: j.Queries}
}

func (c *Cluster) input() ContextInput { return c.run.job.In(c.name) }

// Skipped returns a result for each patch that is not for a context. They cost no request.
func (j Job) Skipped(context string) []*Result {
	var results []*Result
	for _, q := range j.In(context).Elsewhere {
		r := &Result{Ref: find.Offline(q).Label(), At: q.Patch.At, Action: Skipped, Elsewhere: true, Notes: []string{"skipped: " + q.Patch.WhyElsewhere()}}
		if identity := identityOf(q.Patch, j.Flags); !j.Whole {
			r.Patch, r.FieldManager = identity.Name, identity.Manager
		}
		results = append(results, r)
	}
	return results
}

// doubtedSkips names the patches that may be meant for this cluster after all, since each kubeconfig has names of its own.
func (c *Cluster) doubtedSkips() (names []string) {
	for _, q := range c.input().Elsewhere {
		if q.Patch.NamesUnknownContext {
			names = append(names, identityOf(q.Patch, c.run.job.Flags).Name)
		}
	}
	return names
}
