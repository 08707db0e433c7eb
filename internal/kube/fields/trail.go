package fields

import (
	"iter"
	"slices"
)

// Trail is the way to a field, which can be followed step by step: a Path, or the Spelling in another program's message.
type Trail[T any] interface {
	~string
	// CutKey takes off the first step if that is one of a map's keys.
	CutKey(keys iter.Seq[string]) (key string, rest T, found bool)
	// CutEntry takes off the first step if that leads to an entry of a list.
	CutEntry() (step EntryStep, rest T, found bool)
}

// EntryStep is the step to an entry of a list.
type EntryStep interface {
	// Index returns the entry's index, if that is all that the step says.
	Index() (int, bool)
	// Find returns where the entry stands in a list, or -1. The entry there may lack a key that has a default.
	Find(entries []any) int
}

// CutKey is that of a Trail.
func (p Path) CutKey(keys iter.Seq[string]) (key string, rest Path, found bool) {
	first, rest := p.Cut()
	return first.Name(), rest, p != "" && !first.IsEntry() && slices.Contains(slices.Collect(keys), first.Name())
}

// CutEntry is that of a Trail.
func (p Path) CutEntry() (step EntryStep, rest Path, found bool) {
	first, rest := p.Cut()
	return keyedStep{first}, rest, first.IsEntry()
}

type keyedStep struct{ path Path }

func (keyedStep) Index() (int, bool) { return 0, false }

func (s keyedStep) Find(entries []any) int { return s.path.FindIn(entries) }
