package policy

import (
	"slices"
	"strings"
)

// slots are all that one patch comes to. A slot's number is its index.
type slots []slot

// steps leads to what a slot changes. An atomic list or a string counts as a whole, and so does a map or list that loses all but some parts.
func (s slot) steps() []string {
	if s.step == "" || s.spared != nil || s.in.inAtomic && !strings.HasPrefix(s.step, fieldStep) {
		return s.in.steps
	}
	return append(slices.Clone(s.in.steps), s.step)
}

func (s slot) encloses(other slot) bool {
	ours, theirs := s.steps(), other.steps()
	return len(ours) < len(theirs) && slices.Equal(ours, theirs[:len(ours)])
}

// fields is Program.Fields.
func (all slots) fields() []string {
	var spelt []string
	for _, s := range all {
		// Two pins may both need a map or an entry, and change different fields of it.
		if s.kind != holderSlot && (s.kind != createdSlot || !slices.ContainsFunc(all, s.encloses)) {
			spelt = append(spelt, strings.Join(each(s.steps(), func(step string) string { return escape(step, textEscapes) }), stepSeparator))
		}
	}
	slices.Sort(spelt)
	return slices.Compact(spelt)
}

// touch reports whether a slot lies at or beneath a field of one of these names.
func (all slots) touch(names ...string) bool {
	return slices.ContainsFunc(all, func(s slot) bool {
		return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(s.steps(), fieldStep+name) })
	})
}

// change reports whether a slot lies at or beneath some steps, or sets or removes all that is around them.
func (all slots) change(steps []string) bool {
	return slices.ContainsFunc(all, func(s slot) bool {
		n := min(len(s.steps()), len(steps))
		return slices.Equal(s.steps()[:n], steps[:n]) && (n == len(steps) || s.movesNothing())
	})
}
