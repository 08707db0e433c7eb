package fleet

import (
	"context"
	"slices"
	"strings"
	"time"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/patch/worktree"
)

// Signer returns the step that has the records of a cluster's collected patches keep their author, their commit and their versions.
// The step sends nothing, and reads nothing of git: that waits for a patch that needs a write.
func (r *Run) Signer(dryRun DryRun) func(context.Context, *Cluster) {
	origins := &origins{job: r.job}
	return func(ctx context.Context, c *Cluster) {
		var author planner.Author
		if dryRun == NoDryRun {
			author = c.connection.Client.User(ctx)
		}
		for _, e := range where(c.entries, (*entry).appliesPatch) {
			provenance := func() planner.Provenance { return origins.of(ctx, e) }
			e.patch().Signature = &planner.Signature{Author: author, Began: r.env.Began, Restores: e.restores, Provenance: provenance}
		}
	}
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
