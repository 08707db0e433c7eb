package apply

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/undo"
)

// At most this many paths are spelt out in one message.
const listedPaths = 20

func (l *layer) warn(format string, args ...any) {
	l.step.Warnings = append(l.step.Warnings, fmt.Sprintf(format, args...))
}

func (s *Step) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// remark says what a change does that its author may not expect.
func (l *layer) remark(record *undo.Record) {
	if change := kinds.Irreversible(l.Ref.GroupKind(), l.now.Content, l.next.Content); change != "" {
		l.warn("%s cannot be reverted", change)
	}
	for i := range record.Fields {
		l.warnOfLists(&record.Fields[i])
	}
	if l.earlier != nil {
		l.remarkOnEdit(record)
	}
}

func (l *layer) remarkOnEdit(record *undo.Record) {
	if l.earlier.Lost {
		l.warn("the patch's undo record was lost, so the values from before it are unknown")
	}
	var restored, abandoned []fields.Path
	for _, old := range l.earlier.Fields {
		switch f := record.Field(old.Path); {
		case !old.Asked() || f != nil && f.Asked():
		case old.Unknown && old.Form == fields.Leaf && !old.Path.IsKey():
			abandoned = append(abandoned, old.Path)
		case (old.Form == fields.Leaf || old.Path.IsEntry()) && !old.In(l.now.Content).Equal(old.In(l.next.Content)):
			restored = append(restored, old.Path)
		}
	}
	if len(restored) > 0 {
		l.step.note("restores what the patch no longer sets: %s", listPaths(restored))
	}
	if len(abandoned) > 0 {
		l.warn("the patch no longer sets these fields, but their earlier values are unknown, so they stay: %s", listPaths(abandoned))
	}
	for _, stay := range l.stays {
		if record.Field(stay.Path) == nil {
			l.step.noteStay(stay)
		}
	}
}

// warnOfLists names two changes to a list that the patch asks for, but that its author seldom means.
func (l *layer) warnOfLists(f *undo.Field) {
	if f.Form == fields.List && fields.Reordered(f.In(l.now.Content).Entries(), f.After.Entries()) {
		l.warn("reorders %s to %s, since the patch lists its entries in that order; list them as they are now to keep the order", f.Path, show(order(f.After)))
	}
	merged := fields.ReadList(fields.Holding(f.Edit).Entries()).Entries
	isThere := func(v any) bool {
		return slices.ContainsFunc(f.Before.Entries(), func(entry any) bool { return fields.Equal(entry, v) })
	}
	for i := 1; i < len(merged); i++ {
		flag, _ := merged[i-1].(string)
		if word, _ := merged[i].(string); strings.HasPrefix(flag, "-") && !isThere(flag) && !strings.HasPrefix(word, "-") && isThere(word) {
			l.warn("%s gets %s but not its value, which the list has elsewhere; merge them as one entry, %s=%s", f.Path, flag, flag, word)
		}
	}
}

func (l *layer) warnOfIdleRemovals() {
	for _, path := range slices.Sorted(maps.Keys(l.effect.Removed)) {
		if after := fields.Read(l.next.Content, path, fields.Leaf, nil); !path.IsEntry() && !fields.IsEmpty(after.Value) && after.Equal(fields.Read(l.base.Content, path, fields.Leaf, nil)) {
			l.warn("the server puts %s back as it is: that is its default, or follows from another field", path)
		}
	}
	for _, path := range l.effect.Unmatched {
		l.warn("the patch removes something from %s, which does not exist", path)
	}
}

// noteMutations names the fields to which the server gives another value than the patch.
func (l *layer) noteMutations() {
	if l.step.record == nil {
		return
	}
	for _, f := range l.step.record.Fields {
		if f.Intent != undo.Set || f.Form != fields.Leaf || f.After.Sum != "" {
			continue
		}
		if given, found := fields.Lookup(l.patch.Body, f.Path); found && !kinds.Resembles(fields.Plain(given), f.After.Value) {
			l.noteMutation(l.step, f.Path, fields.Holding(given), f.After)
		}
	}
}

func (p *Plan) noteMutation(step *Step, path fields.Path, given, stored fields.Cell) {
	step.note("the server stores %s as %s, not %s: an admission webhook or a default changes it",
		path, show(p.masked(path, stored)), show(p.masked(path, given)))
}

func (s *Step) noteStay(stay undo.KeptField) {
	if len(stay.Managers) == 0 {
		s.note("%s stays as it is: it has changed since the patch", stay.Path)
	} else {
		s.note("%s stays as it is: %s has set it too", stay.Path, listManagers(stay.Managers))
	}
}

func listManagers(managers []string) string { return `"` + strings.Join(managers, `" and "`) + `"` }

// listPaths spells sorted paths, without those beneath another.
func listPaths(paths []fields.Path) string {
	var listed []string
	var last fields.Path
	for _, path := range paths {
		if last == "" || !path.Within(last) {
			listed, last = append(listed, path.String()), path
		}
	}
	if len(listed) > listedPaths {
		return fmt.Sprintf("%s and %d more", strings.Join(listed[:listedPaths], ", "), len(listed)-listedPaths)
	}
	return strings.Join(listed, ", ")
}

func (p *Plan) noteAmendment(step *Step, amended *undo.Record) {
	for _, f := range amended.Fields {
		if planned := step.record.Field(f.Path); planned != nil && !kinds.Resembles(planned.After.Value, f.After.Value) {
			p.noteMutation(step, f.Path, planned.After, f.After)
		}
	}
}
