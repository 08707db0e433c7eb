package expand

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
)

// This file refuses patches that would succeed with another meaning than they plainly have.

// slips makes some checks of a pairing and those beneath it. Each returns a reason, or "". locate gives the line of a field.
func slips(root pairing, locate func(fields.Path) problem.Position, checks ...func(pairing) string) error {
	var errs []error
	root.each(func(p pairing) {
		for _, check := range checks {
			if reason := check(p); reason != "" {
				errs = append(errs, &Fault{p.field, locate(p.path), problem.Invalid, errors.New(reason)})
			}
		}
	})
	return errors.Join(errs...)
}

// clearsNothing explains a [] that is merged with a list, and so leaves all its entries.
func (p pairing) clearsNothing() string {
	if _, isList := p.patch.([]any); !isList || !p.isEmptyOverContent() || fields.IsEmpty(p.after.Value) {
		return ""
	}
	return "[] removes nothing, as it is merged with the entries that the object has; write null to remove them all, or delete the line to keep them"
}

// misspeltContainer explains a container that the patch would add beside one with nearly the same name.
func (p pairing) misspeltContainer() string {
	list := fields.ReadList(fields.Holding(p.patch).Entries())
	if !kinds.IsContainerList(p.path.Name()) || list.Verb == fields.VerbReplace {
		return ""
	}
	has := func(entries []any, name string) bool {
		return slices.ContainsFunc(entries, func(entry any) bool { return nameOf(entry) == name })
	}
	for _, entry := range list.Entries {
		added := nameOf(entry)
		if added == "" || fields.VerbOf(entry) == fields.VerbMerge || has(p.base.Entries(), added) || has(p.live.Entries(), added) {
			continue
		}
		for _, existing := range p.base.Entries() {
			if name := nameOf(existing); looksMisspelt(added, name) && !list.Deletes(existing) && !has(list.Entries, name) {
				return fmt.Sprintf("the patch adds container %q beside %q; correct the name, or put $patch: merge in the entry if a new container is meant", added, name)
			}
		}
	}
	return ""
}

// checkAbsentKey looks at an edit inside a string that the object lacks, since the patch may mean a key beside it.
func (e *evaluator) checkAbsentKey(at place, name string, siblings map[string]any) {
	for _, other := range slices.Sorted(maps.Keys(siblings)) {
		if strings.EqualFold(name, other) {
			e.fail(at, "the object has no such key, but it has %q; write that, or give the whole text if a second key is meant", other)
		} else if looksMisspelt(name, other) {
			e.warn(at, "the object has no such key, so the edit starts from an empty text (did you mean %q?)", other)
		}
	}
}
