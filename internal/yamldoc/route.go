package yamldoc

import (
	"strconv"
	"strings"
)

// maxShown bounds, in bytes, a key that a message repeats.
const maxShown = 320

// Route leads to a value as it is written. Routes share memory: one that is kept must be cloned.
type Route []step

// step is an index into a list, or a key of a map if index is negative.
type step struct {
	key   string
	index int
}

// Keys returns the route through the named keys.
func Keys(names ...string) Route {
	r := make(Route, len(names))
	for i, name := range names {
		r[i] = step{key: name, index: -1}
	}
	return r
}

// Key returns the route to a key of the map at r.
func (r Route) Key(name string) Route { return append(r, step{key: name, index: -1}) }

// Entry returns the route to an entry of the list at r.
func (r Route) Entry(i int) Route { return append(r, step{index: i}) }

// Up returns the key n steps before the end.
func (r Route) Up(n int) string {
	if n >= len(r) {
		return ""
	}
	return r[len(r)-1-n].key
}

func (r Route) String() string {
	var text strings.Builder
	for _, s := range r {
		if s.index < 0 {
			text.WriteString("." + Clip(s.key))
		} else {
			text.WriteString("[" + strconv.Itoa(s.index) + "]")
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

// Clip shortens a key for a message.
func Clip(text string) string {
	if len(text) > maxShown {
		return strings.ToValidUTF8(text[:maxShown], "") + "..."
	}
	return text
}
