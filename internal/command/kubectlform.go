package command

import (
	"errors"
	"slices"

	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/problem"
)

// checkKubectlForm refuses what reads as kubectl patch -f MANIFEST -p PATCH, where the file only names the target.
// Here the whole manifest would be applied. readErr is what reading the input has found, and is returned with the refusal.
func (in Input) checkKubectlForm(queries []*find.Query, readErr error) error {
	if len(in.Targets) > 0 || len(in.Patches.Files) == 0 || len(in.Patches.Inline) == 0 {
		return readErr
	}
	inline := slices.DeleteFunc(slices.Clone(queries), func(q *find.Query) bool { return !q.Patch.IsArgument() })
	files := slices.DeleteFunc(slices.Clone(queries), func(q *find.Query) bool { return q.Patch.IsArgument() })
	// For kubectl, the text of -p is either a fragment, which cannot be read here without a target, or names the file's object.
	isForFile := func(patch *find.Query) bool {
		return len(files) > 0 && patch.Ref.Name != "" && !slices.ContainsFunc(files, func(file *find.Query) bool {
			isElsewhere := file.Ref.Namespace != "" && patch.Ref.Namespace != "" && file.Ref.Namespace != patch.Ref.Namespace
			return file.Ref.GroupKind() != patch.Ref.GroupKind() || file.Ref.Name != patch.Ref.Name || isElsewhere
		})
	}
	if len(inline) == 0 && readErr != nil || slices.ContainsFunc(inline, isForFile) {
		return errors.Join(readErr, FileIsNoTarget("-p"))
	}
	return readErr
}

// FileIsNoTarget is the error for a command line that has both -f and another flag for the patch, as kubectl patch takes them.
func FileIsNoTarget(flag string) error {
	return problem.New(problem.Invalid, "in kubectl patch, -f only names the target, but here it gives a patch, and all of that file would be applied beside %s; "+
		"leave -f out and name the target, as in deploy/web; if both are patches, give each with -f, or in a run of its own", flag)
}
