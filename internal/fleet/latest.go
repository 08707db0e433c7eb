package fleet

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/patch/expand"
)

// This file decides which objects revert --to-previous takes back together.

// An edit is the step of a patch on one object from one version to the next. from is zero for a first version.
type edit struct {
	name     string
	from, to undo.Version
}

// run stands for the run that has made an edit.
func (e edit) run() int64 { return e.to.Since.UnixMilli() }

// A latestEdit is what the last run has changed, with what the runs that it continues have.
type latestEdit struct {
	lastRun []edit
	// runs has the last one, and the earlier ones that share a key with it, with no other edit in between.
	runs sets.Set[int64]
}

func latestOf(edits []edit) latestEdit {
	if len(edits) == 0 {
		return latestEdit{}
	}
	last := slices.MaxFunc(edits, func(a, b edit) int { return a.to.Since.Compare(b.to.Since) }).run()
	latest := latestEdit{where(edits, func(e edit) bool { return e.run() == last }), sets.New(last)}
	replaced := slices.MaxFunc(latest.lastRun, func(a, b edit) int { return a.from.Since.Compare(b.from.Since) }).from
	keys := sets.New[string]()
	for _, e := range latest.lastRun {
		keys.Insert(e.to.EditKeys...)
	}
	for _, e := range edits {
		if keys.HasAny(e.to.EditKeys...) && e.to.Since.After(replaced.Since) {
			latest.runs.Insert(e.run())
		}
	}
	return latest
}

// includes also holds for an edit that has brought another object the same content, whatever else its run was given.
func (l latestEdit) includes(e edit) bool {
	return l.runs.Has(e.run()) || e.to.Digest != "" && slices.ContainsFunc(l.lastRun, func(last edit) bool {
		return e.name == last.name && expand.SamePatch(e.to.Digest, last.to.Digest) && e.to.Since.After(last.from.Since)
	})
}
