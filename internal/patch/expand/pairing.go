package expand

import (
	"errors"
	"maps"
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
)

// pairing is a map or list of an evaluated patch, beside the same field of the object before and after the patch.
type pairing struct {
	place
	// path names an entry by its name or $key, which is enough to find its line.
	path  fields.Path
	patch any
	// list is patch with its directives set apart, if it is a list.
	list fields.ListPatch
	// live is the field as the object has it now, with any earlier version of the patch.
	live, after fields.Cell
	// inNewEntry is set in and beneath a list entry that the object does not have.
	inNewEntry bool
}

// pairings lists a pairing and all beneath it, parents first.
type pairings []pairing

// all needs no schema, and so follows only the entries that have a name or a $key.
func (p pairing) all() pairings { return p.appendTo(nil) }

func (p pairing) appendTo(all pairings) pairings {
	switch patch := p.patch.(type) {
	case map[string]any:
		all = append(all, p)
		for _, key := range slices.Sorted(maps.Keys(patch)) {
			if !fields.IsCollection(patch[key]) {
				continue
			}
			below := pairing{place: p.key(key), path: p.path.Field(key), patch: patch[key], live: p.live.Key(key), after: p.after.Key(key), inNewEntry: p.inNewEntry}
			all = below.appendTo(all)
		}
	case []any:
		p.list = fields.ReadList(patch)
		all = append(all, p)
		list := keyedList{at: p.place, keys: p.list.Keys}
		if len(list.keys) == 0 {
			list.keys = []string{"name"}
		}
		before, live, after := entriesByIdentity(p.base, list.keys), entriesByIdentity(p.live, list.keys), entriesByIdentity(p.after, list.keys)
		for _, entry := range p.list.Entries {
			if !fields.IsCollection(entry) {
				continue
			}
			at, id := list.placeOf(entry, p.line), fields.Identity(entry, list.keys)
			at.base = before[id]
			below := pairing{place: at, path: p.path.Entry("k:" + id), patch: entry, live: live[id], after: after[id], inNewEntry: !at.base.Present}
			all = below.appendTo(all)
		}
	}
	return all
}

func entriesByIdentity(list fields.Cell, keys []string) map[string]fields.Cell {
	entries := make(map[string]fields.Cell, len(list.Entries()))
	for _, entry := range list.Entries() {
		entries[fields.Identity(entry, keys)] = fields.Holding(entry)
	}
	return entries
}

// refuse returns an error for each reason that a check gives. locate finds the line of a field.
func (all pairings) refuse(locate func(fields.Path) problem.Position, checks ...func(pairing) string) error {
	var errs []error
	for _, p := range all {
		for _, check := range checks {
			if reason := check(p); reason != "" {
				errs = append(errs, &Fault{p.field, locate(p.path), problem.Invalid, errors.New(reason)})
			}
		}
	}
	return errors.Join(errs...)
}

// warnings collects what some checks say of each pairing.
func (all pairings) warnings(checks ...func(pairing) []string) (warnings []string) {
	for _, check := range checks {
		for _, p := range all {
			warnings = append(warnings, check(p)...)
		}
	}
	return warnings
}
