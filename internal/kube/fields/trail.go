package fields

import (
	"iter"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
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

func (p Path) cutFirst() (first, rest Path) {
	if end := strings.Index(strings.TrimPrefix(string(p), separator), separator); end >= 0 {
		return p[:end+1], p[end+1:]
	}
	return p, ""
}

// CutKey is that of a Trail.
func (p Path) CutKey(keys iter.Seq[string]) (key string, rest Path, found bool) {
	first, rest := p.cutFirst()
	return first.Name(), rest, p != "" && !first.IsEntry() && slices.Contains(slices.Collect(keys), first.Name())
}

// CutEntry is that of a Trail.
func (p Path) CutEntry() (step EntryStep, rest Path, found bool) {
	first, rest := p.cutFirst()
	return keyedStep{elementOf(first.Last())}, rest, first.IsEntry()
}

// keyedStep is a Path's step to an entry, by its keys or its value.
type keyedStep struct{ element fieldpath.PathElement }

func (keyedStep) Index() (int, bool) { return 0, false }

func (s keyedStep) Find(entries []any) int {
	if exact := indexOfElement(entries, s.element); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(entries, func(entry any) bool { return mayMatch(entry, s.element) })
}

// mayMatch allows for the key fields that a patch leaves to their defaults.
func mayMatch(entry any, element fieldpath.PathElement) bool {
	if element.Key == nil {
		return matches(entry, element)
	}
	return IsWildcard(entry) || !slices.ContainsFunc(*element.Key, func(key value.Field) bool {
		given := Holding(entry).Key(key.Name)
		return given.Present && !value.Equals(value.NewValueInterface(given.Value), key.Value)
	})
}
