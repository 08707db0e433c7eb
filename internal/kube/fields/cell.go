package fields

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
)

// Form says how the server treats the value at a path.
type Form string

// The three forms.
const (
	// Leaf is a scalar, or an atomic map or list. It has one set of owners.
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

// As turns the whole value of a field into its cell in a form, which leaves out the fields beneath it.
// keys names the fields that identify the entries of a List.
func (c Cell) As(form Form, keys []string) Cell {
	switch _, isMap := c.Value.(map[string]any); {
	case form == Map && isMap:
		return Cell{Present: true}
	case form == List && c.Present:
		order := make([]any, len(c.Entries()))
		for i, entry := range c.Entries() {
			order[i] = entryStep(entry, keys)
		}
		return Holding(order)
	}
	return c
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

// AllAre reports whether each of the cells that are present holds a T.
func AllAre[T any](cells ...Cell) bool {
	return !slices.ContainsFunc(cells, func(c Cell) bool {
		_, is := c.Value.(T)
		return c.Present && !is
	})
}

// Entries returns the value as a list, or nil.
func (c Cell) Entries() []any {
	list, _ := c.Value.([]any)
	return list
}

// entry returns the entry of a list at an index, which is -1 for none.
func (c Cell) entry(index int) Cell {
	if index < 0 {
		return Cell{}
	}
	return Holding(c.Entries()[index])
}

// Key returns what the value, if it is a map, has under a key.
func (c Cell) Key(name string) Cell {
	content, _ := c.Value.(map[string]any)
	v, present := content[name]
	return Cell{Present: present, Value: v}
}

// StoredCell is a Cell as the differences in undo records spell it. It is nil for one that is absent.
type StoredCell struct {
	Value any `json:"value"`
}

// Stored returns the cell for an undo record.
func (c Cell) Stored() *StoredCell {
	if !c.Present {
		return nil
	}
	return &StoredCell{c.Value}
}

// Cell is the reverse of Stored.
func (s *StoredCell) Cell() Cell {
	if s == nil {
		return Cell{}
	}
	return Holding(s.Value)
}
