package fields

import (
	"crypto/sha256"
	"encoding/hex"
)

// Form says how the server treats the value at a path.
type Form string

// The three forms.
const (
	// Leaf is one value with one set of owners, even if it is a map or a list.
	Leaf Form = "leaf"
	// Map is a map or list entry whose keys are fields of their own.
	Map Form = "map"
	// List is a list whose entries are fields of their own.
	List Form = "list"
)

// Cell is the content of one field, without the fields beneath it.
type Cell struct {
	Present bool
	// Value is a Leaf's value, or the steps to a List's entries, in order. A Map has none,
	// unless a field with no fixed type holds something else in its place.
	Value any
	// Sum stands in for a long string that only has to be recognised.
	Sum string
}

// Holding returns the cell of a leaf with this value.
func Holding(v any) Cell { return Cell{Present: true, Value: v} }

// Read returns the cell at a path. keys names the fields that identify the entries of a List.
func Read(obj map[string]any, path Path, form Form, keys []string) Cell {
	v, present := Lookup(obj, path)
	return cellOf(v, present, form, keys)
}

func cellOf(v any, present bool, form Form, keys []string) Cell {
	switch _, isMap := v.(map[string]any); {
	case !present:
		return Cell{}
	case form == Map && isMap:
		return Cell{Present: true}
	case form == List:
		list, _ := v.([]any)
		order := make([]any, len(list))
		for i, entry := range list {
			order[i] = entryStep(entry, keys)
		}
		return Holding(order)
	}
	return Holding(v)
}

// Equal reports whether two cells hold the same.
func (c Cell) Equal(other Cell) bool {
	if c.Sum != "" || other.Sum != "" {
		return c.Summed().Sum == other.Summed().Sum
	}
	return c.Present == other.Present && Equal(c.Value, other.Value)
}

// Summed replaces a string by its SHA-256.
func (c Cell) Summed() Cell {
	text, isText := c.Value.(string)
	if !isText {
		return c
	}
	sum := sha256.Sum256([]byte(text))
	return Cell{Present: true, Sum: hex.EncodeToString(sum[:])}
}

// Entries returns the value as a list, or nil.
func (c Cell) Entries() []any {
	list, _ := c.Value.([]any)
	return list
}

// Key returns what the value, if it is a map, has under a key.
func (c Cell) Key(name string) Cell {
	content, _ := c.Value.(map[string]any)
	v, present := content[name]
	return Cell{Present: present, Value: v}
}
