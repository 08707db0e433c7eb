package fields

import (
	"slices"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// Versions are what an edited patch makes of a sequence, such as a list or the lines of a text.
type Versions[T any] struct {
	// Base is without the patch, and Live has its earlier version. Anew and Next are what the earlier and the new version make of Base today.
	Base, Live, Anew, Next []T
	// OpensScope holds for an entry that changes the meaning of those after it.
	OpensScope func(T) bool
}

// A Placing is Next with its additions where those of the earlier version stand.
type Placing[T any] struct {
	Entries []T
	// Base and Patched leave out the entries that the additions have passed. If the new version makes the one of the other,
	// then it says nothing about those entries, and the move does not go against it.
	Base, Patched []T
}

// KeepPlaces reports false if nothing moves.
func (v Versions[T]) KeepPlaces() (Placing[T], bool) {
	base := fingerprints(v.Base)
	standing, wouldStand := insertionsIn(base, v.Live), insertionsIn(base, v.Anew)
	for _, next := range insertionsIn(base, v.Next) {
		for _, usual := range wouldStand {
			if usual.at != next.at {
				continue
			}
			isSame := func(other insertion[T]) bool { return slices.Equal(other.spelt, usual.spelt) }
			hasStayed := slices.ContainsFunc(standing, func(other insertion[T]) bool { return other.at == usual.at && isSame(other) })
			i := slices.IndexFunc(standing, isSame)
			if i < 0 || hasStayed {
				continue
			}
			// What comes to follow the addition must stay in its scope, or open its own.
			if to := standing[i].at; v.lastScopeIn(usual) == v.lastScopeIn(next) || to < next.at && v.OpensScope(v.Base[to]) {
				return v.moved(next, to)
			}
		}
	}
	return Placing[T]{}, false
}

func (v Versions[T]) lastScopeIn(added insertion[T]) string {
	for i, entry := range slices.Backward(added.entries) {
		if v.OpensScope(entry) {
			return added.spelt[i]
		}
	}
	return ""
}

// moved reports false if the new version changes an entry that its additions would pass.
func (v Versions[T]) moved(added insertion[T], to int) (Placing[T], bool) {
	passed, rest := v.Base[min(to, added.at):max(to, added.at)], slices.Delete(slices.Clone(v.Next), added.index, added.index+len(added.entries))
	target := added.index + to - added.at
	start := min(target, added.index)
	if start < 0 || start+len(passed) > len(rest) || !slices.Equal(fingerprints(rest[start:start+len(passed)]), fingerprints(passed)) {
		return Placing[T]{}, false
	}
	return Placing[T]{
		Entries: slices.Concat(rest[:target], added.entries, rest[target:]),
		Base:    slices.Concat(v.Base[:min(to, added.at)], v.Base[max(to, added.at):]),
		Patched: slices.Concat(rest[:start], added.entries, rest[start+len(passed):]),
	}, true
}

// An insertion is a run of entries that starts at an index of its own sequence, and stands before the entry of the base at another.
type insertion[T any] struct {
	index, at int
	entries   []T
	spelt     []string
}

// insertionsIn lists each insertion in all the places that give the same sequence, from the last to the first.
// A block that ends in a brace, after another that does, can be seen as starting with either.
func insertionsIn[T any](base []string, changed []T) (found []insertion[T]) {
	spelt := fingerprints(changed)
	for _, d := range lcs.DiffLines(base, spelt) {
		if d.Start != d.End {
			continue
		}
		at, start, end := d.Start, d.ReplStart, d.ReplEnd
		for at < len(base) && end < len(spelt) && spelt[start] == spelt[end] && base[at] == spelt[end] {
			at, start, end = at+1, start+1, end+1
		}
		for ; ; at, start, end = at-1, start-1, end-1 {
			found = append(found, insertion[T]{start, at, changed[start:end], spelt[start:end]})
			if at == 0 || start == 0 || spelt[start-1] != spelt[end-1] || base[at-1] != spelt[start-1] {
				break
			}
		}
	}
	return found
}

// EndsFlags reports whether an entry of a list is the word after which nothing is a flag.
func EndsFlags(entry any) bool { return entry == endOfFlags }
