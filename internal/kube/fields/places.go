package fields

import (
	"slices"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// KeepPlaces puts what an edited patch adds to a sequence where its earlier version's additions stand, ahead of what others
// have added since. base is the sequence without the patch, and live has the earlier version. anew and next are what the earlier
// and the new version make of base today. It returns next in its new order, and false if nothing moves.
func KeepPlaces[T any](base, live, anew, next []T) ([]T, bool) {
	spelt := fingerprints(base)
	insertionsIn := func(all []T) map[int][]string {
		found, theirs := map[int][]string{}, fingerprints(all)
		for _, d := range lcs.DiffLines(spelt, theirs) {
			if d.Start == d.End {
				found[d.Start] = theirs[d.ReplStart:d.ReplEnd]
			}
		}
		return found
	}
	standing, wouldStand := insertionsIn(live), insertionsIn(anew)
	placeOf := func(usual int) int {
		added := wouldStand[usual]
		if len(added) == 0 || slices.Equal(standing[usual], added) {
			return usual
		}
		for at := range len(base) + 1 {
			if slices.Equal(standing[at], added) {
				return at
			}
		}
		return usual
	}

	// before has what goes before each entry of base, and last what goes at its end.
	before, isGone, moves := make([][]T, len(base)+1), make([]bool, len(base)), false
	for _, d := range lcs.DiffLines(spelt, fingerprints(next)) {
		at := d.Start
		if d.Start == d.End {
			at = placeOf(d.Start)
		}
		before[at], moves = append(before[at], next[d.ReplStart:d.ReplEnd]...), moves || at != d.Start
		for i := d.Start; i < d.End; i++ {
			isGone[i] = true
		}
	}
	var placed []T
	for i, entry := range base {
		if placed = append(placed, before[i]...); !isGone[i] {
			placed = append(placed, entry)
		}
	}
	return append(placed, before[len(base)]...), moves
}
