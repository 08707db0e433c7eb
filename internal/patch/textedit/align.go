package textedit

import (
	"slices"
	"sort"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
)

// guide is what a patch says about the identity of list entries and the spelling of values, at one place in a tree and beneath it.
// A list and its entries share one guide. A nil guide says nothing.
type guide struct {
	keys  []string
	below map[string]*guide
	// spellings has the text of a Spelling by its value as JSON. hasPlainKey is set by one for the key that leads here.
	spellings   map[string]string
	hasPlainKey bool
}

func guideOf(patch any) *guide {
	g := &guide{below: map[string]*guide{}, spellings: map[string]string{}}
	g.learn(patch)
	return g
}

func (g *guide) learn(patch any) {
	switch patch := patch.(type) {
	case []any:
		list := fields.ReadList(patch)
		if len(list.Keys) > 0 {
			g.keys = list.Keys
		}
		for _, entry := range list.Entries {
			g.learn(entry)
		}
	case map[string]any:
		for key, part := range patch {
			// The argument of a directive such as $default stands in the same place as the directive.
			if len(patch) == 1 && strings.HasPrefix(key, "$") {
				g.learn(part)
			}
			g.ensure(key).learn(part)
		}
	}
}

// ensure returns the guide beneath a key, which it makes if there is none.
func (g *guide) ensure(key string) *guide {
	if g.below[key] == nil {
		g.below[key] = guideOf(nil)
	}
	return g.below[key]
}

func (g *guide) at(key string) *guide {
	if g == nil {
		return nil
	}
	return g.below[key]
}

// keyFields returns the fields that identify an entry. Without $key, that is its name.
func (g *guide) keyFields() []string {
	if g == nil || len(g.keys) == 0 {
		return []string{"name"}
	}
	return g.keys
}

// identity spells the key of a list entry, such as name="web". It is empty for an entry that has none.
// Edits store this spelling, which is why it is not that of fields.Identity.
func (g *guide) identity(entry any) string {
	names := g.keyFields()
	if text, isString := entry.(string); isString && names[0] == fields.FlagKey {
		key, _, _ := strings.Cut(text, fields.FlagKey)
		return key
	}
	var parts []string
	for _, name := range names {
		if v := fields.KeyField(entry, name); v.Present {
			parts = append(parts, name+"="+fields.JSON(v.Value))
		}
	}
	return strings.Join(parts, ",")
}

// align returns, for each entry of a changed list, the index of the old entry that it is, or -1 if it is new.
// The indexes rise, so an entry that has moved counts as new.
func align(old, changed []any, g *guide) []int {
	from := slices.Repeat([]int{-1}, len(changed))
	head, tail := 0, 0
	for ; head < min(len(old), len(changed)) && fields.Equal(old[head], changed[head]); head++ {
		from[head] = head
	}
	for ; tail < min(len(old), len(changed))-head && fields.Equal(old[len(old)-1-tail], changed[len(changed)-1-tail]); tail++ {
		from[len(changed)-1-tail] = len(old) - 1 - tail
	}
	// Equal entries pair first, so that a key which the list has twice does not mislead.
	taken := make([]bool, len(old))
	for _, label := range []func(any) string{fields.JSON, g.identity} {
		waiting := map[string][]int{}
		for i := head; i < len(old)-tail; i++ {
			if taken[i] {
				continue
			}
			if name := label(old[i]); name != "" {
				waiting[name] = append(waiting[name], i)
			}
		}
		for j := head; j < len(changed)-tail; j++ {
			if from[j] >= 0 {
				continue
			}
			if name := label(changed[j]); len(waiting[name]) > 0 {
				from[j], waiting[name] = waiting[name][0], waiting[name][1:]
				taken[from[j]] = true
			}
		}
	}
	return longestRising(from)
}

// longestRising keeps as many indexes as can be in rising order, and sets the others to -1.
func longestRising(indexes []int) []int {
	// ends[n] is the place of the lowest index that ends a run of n. The empty run ends before the list.
	ends := []int{-1}
	previous := make([]int, len(indexes))
	for place, index := range indexes {
		if index < 0 {
			continue
		}
		n := sort.Search(len(ends), func(n int) bool { return n > 0 && indexes[ends[n]] > index })
		if n == len(ends) {
			ends = append(ends, place)
		}
		ends[n], previous[place] = place, ends[n-1]
	}
	rising := slices.Repeat([]int{-1}, len(indexes))
	for place := ends[len(ends)-1]; place >= 0; place = previous[place] {
		rising[place] = indexes[place]
	}
	return rising
}

// weight is a cheap measure that is equal for values which are the same when unordered.
func weight(v any) int {
	sum := 1
	switch v := v.(type) {
	case map[string]any:
		for key, part := range v {
			sum += len(key) + weight(part)
		}
	case []any:
		for _, entry := range v {
			sum += weight(entry)
		}
	case string:
		sum += len(v)
	}
	return sum
}

// unordered spells a value so that the order of its lists does not count. Whoever writes a text anew may sort them.
func unordered(v any) string {
	var parts []string
	switch v := v.(type) {
	case map[string]any:
		for key, part := range v {
			parts = append(parts, fields.JSON(key)+unordered(part))
		}
	case []any:
		for _, entry := range v {
			parts = append(parts, unordered(entry))
		}
	default:
		return fields.JSON(v)
	}
	slices.Sort(parts)
	return kindOf(v).String() + shortHash(strings.Join(parts, ","))
}
