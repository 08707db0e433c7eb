package fleet

import (
	"context"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/kube/credential"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/patch/worktree"
)

// origins finds out where a job's patches come from, once one of them needs a write. It is safe for concurrent use.
type origins struct {
	job     Job
	commits worktree.Commits
	hashing sync.Once
	input   string
}

func (o *origins) of(ctx context.Context, e *entry) planner.Provenance {
	if e.restores != nil {
		return planner.Provenance{Commit: e.restores.Commit}
	}
	o.hashing.Do(o.hashInput)
	from := planner.Provenance{Input: o.input, IsSecret: isSecret(e.source, e.ref)}
	if source := e.source.Source(); source.File != "" && source.PathHash == "" {
		from.Commit = o.commits.Of(ctx, e.source.At.File)
		from.IsCommitted = isExactCommit(from.Commit)
	}
	given := sets.New[string]()
	for _, v := range e.source.Values {
		if !v.IsContext() && (v.File == "" || !isExactCommit(o.commits.Of(ctx, v.File))) {
			given.Insert(v.Name + "=" + v.Spelling)
		}
	}
	if given.Len() > 0 {
		from.Given = object.ShortHash(sets.List(given))
	}
	return from
}

// hashInput covers the patches as they are in all the run's contexts, but for the secret ones.
func (o *origins) hashInput() {
	queries, parts := slices.Clone(o.job.Queries), sets.New[string]()
	for _, input := range o.job.ByContext {
		queries = append(queries, input.Queries...)
	}
	for _, q := range queries {
		if !isSecret(q.Patch, find.Offline(q).Ref) {
			parts.Insert(q.Ref.String() + expand.Digest(q.Patch, ""))
		}
	}
	o.input = object.ShortHash(sets.List(parts))
}

func isSecret(patch *manifest.Patch, target object.Ref) bool {
	return target.IsSecret() || len(patch.Credentials) > 0 || len(credential.In(patch.Body)) > 0
}

// isExactCommit reports whether a commit tells what a file held.
func isExactCommit(commit string) bool {
	return commit != "" && !strings.HasSuffix(commit, worktree.DirtySuffix)
}
