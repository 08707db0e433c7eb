package fleet

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/kube/credential"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/patch/worktree"
)

// One edit may take several runs: the first stops halfway, or each cluster has its own. Records keep a hash of their run's input,
// by which revert --to-previous knows such runs for one edit.

// A runInput is that hash. It covers the commits and the values from outside files, which are the same for every cluster.
// If a file is not committed, it covers the content of the patches instead.
type runInput struct {
	hash        string
	isCommitted bool
}

// inputDigits is enough to tell a patch's runs apart.
const inputDigits = 12

func inputOf(ctx context.Context, job Job, commits *worktree.Commits) runInput {
	queries := slices.Clone(job.Queries)
	for _, input := range job.ByContext {
		queries = append(queries, input.Queries...)
	}
	parts, files := sets.New[string](), sets.New[string]()
	for _, q := range queries {
		if !files.Has(q.Patch.At.File) {
			files.Insert(q.Patch.At.File)
			parts.Insert(commitOf(ctx, q.Patch, commits))
		}
		for _, v := range q.Patch.Values {
			if v.File != "" && !files.Has(v.File) {
				files.Insert(v.File)
				parts.Insert(commits.Of(ctx, v.File))
			}
		}
	}
	input := runInput{isCommitted: !slices.ContainsFunc(parts.UnsortedList(), func(commit string) bool {
		return commit == "" || strings.HasSuffix(commit, worktree.DirtySuffix)
	})}
	for _, q := range queries {
		switch {
		case input.leavesOut(q.Patch, find.Offline(q).Ref):
		case input.isCommitted:
			for _, v := range q.Patch.Values {
				if v.File == "" && !v.IsContext() {
					parts.Insert(v.Name + "=" + v.Spelling)
				}
			}
		default:
			parts.Insert(q.Ref.String() + expand.Digest(q.Patch, ""))
		}
	}
	input.hash = strings.ReplaceAll(object.UUID(fields.JSON(sets.List(parts))).String(), "-", "")[:inputDigits]
	return input
}

// leavesOut reports whether a patch would bring a secret into the hash. Anybody who can read an object could test guesses against it.
func (in runInput) leavesOut(patch *manifest.Patch, target object.Ref) bool {
	isCoveredByCommit := in.isCommitted && len(patch.Values) == 0
	return !isCoveredByCommit && (target.IsSecret() || len(patch.Credentials) > 0 || len(credential.In(patch.Body)) > 0)
}

// hashFor is empty for a patch that the hash does not cover.
func (in runInput) hashFor(patch *manifest.Patch, target object.Ref) string {
	if in.leavesOut(patch, target) {
		return ""
	}
	return in.hash
}
