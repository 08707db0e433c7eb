package problem

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// IsNear reports whether two words differ only by case, by one edit, or by one swap of neighbours.
// Two different words of one letter have nothing in common, and so are not near.
func IsNear(a, b string) bool {
	if a == b || abs(len(a)-len(b)) > utf8.UTFMax {
		return false
	}
	x, y := []rune(strings.ToLower(a)), []rune(strings.ToLower(b))
	if max(len(x), len(y)) == 1 {
		return slices.Equal(x, y)
	}
	for len(x) > 0 && len(y) > 0 && x[0] == y[0] {
		x, y = x[1:], y[1:]
	}
	for len(x) > 0 && len(y) > 0 && x[len(x)-1] == y[len(y)-1] {
		x, y = x[:len(x)-1], y[:len(y)-1]
	}
	return max(len(x), len(y)) <= 1 || len(x) == 2 && len(y) == 2 && x[0] == y[1] && x[1] == y[0]
}
