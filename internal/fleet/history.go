package fleet

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/patch/worktree"
)

// Signer returns the step that has the records of a cluster's collected patches keep their author, their commit and their versions.
// The step sends nothing, and reads nothing of git: that waits for a patch that needs a write.
func (r *Run) Signer(dryRun DryRun) func(context.Context, *Cluster) {
	commits := &worktree.Commits{}
	var input runInput
	var reading sync.Once
	return func(ctx context.Context, c *Cluster) {
		var author planner.Author
		if dryRun == NoDryRun {
			author = c.connection.Client.User(ctx)
		}
		for _, e := range where(c.entries, (*entry).appliesPatch) {
			e.patch().Signature = &planner.Signature{
				Author: author, Began: r.env.Began, Restores: e.restores,
				Commit: func() string { return e.commit(ctx, commits) },
				Input: func() string {
					if e.restores != nil {
						return e.restores.Input
					}
					reading.Do(func() { input = inputOf(ctx, r.job, commits) })
					return input.hashFor(e.source, e.ref)
				},
			}
		}
	}
}

func (e *entry) commit(ctx context.Context, commits *worktree.Commits) string {
	if e.restores != nil {
		return e.restores.Commit
	}
	return commitOf(ctx, e.source, commits)
}

// commitOf is empty for a patch that comes from no file in git.
func commitOf(ctx context.Context, patch *manifest.Patch, commits *worktree.Commits) string {
	if source := patch.Source(); source.File == "" || source.PathHash != "" {
		return ""
	}
	return commits.Of(ctx, patch.At.File)
}

// Since returns the outcome of a status with only the patches that were written after a time, newest first. Errors stay, and come last.
func (o Outcome) Since(start time.Time) Outcome {
	o.Results = where(o.Results, func(r *Result) bool { return r.Err != nil || !r.Applied.Before(start) })
	slices.SortStableFunc(o.Results, func(a, b *Result) int { return b.Applied.Compare(a.Applied) })
	return withDifferences(o)
}

// commitDigits is how much of a commit's name people are shown.
const commitDigits = 12

// ShortCommit returns a commit as people are shown it.
func ShortCommit(commit string) string {
	name := strings.TrimSuffix(commit, worktree.DirtySuffix)
	return name[:min(len(name), commitDigits)] + commit[len(name):]
}
