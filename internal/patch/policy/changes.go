package policy

import (
	"slices"
	"strconv"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
)

// A Change is one field that a pin has changed on an object.
type Change struct {
	Field               string
	Owner, Pinned, Live fields.Cell
}

// Changes lists the values that the pin holds, in the order of their fields. Maps and entries that it has created show by their content.
func (m Memory) Changes(obj map[string]any) []Change {
	var changes []Change
	for _, r := range m.records {
		isInside := func(other record) bool {
			return len(other.address) > len(r.address) && other.address[:len(r.address)].String() == r.address.String()
		}
		change := Change{r.address.String(), r.owners(), r.after, r.place().find(fields.Holding(obj))}
		switch _, isPinned := restorers[r.kind](r, change.Live); {
		case r.kind == holderSlot, r.kind == createdSlot && slices.ContainsFunc(m.records, isInside):
			continue
		case r.kind == createdSlot:
			change.Pinned = change.Live
		case isPinned:
			// Of a list or string, only the pin's part is meant.
			change.Live = change.Pinned
		}
		if r.kind == linesSlot {
			change.Field += " line " + strconv.Itoa(r.position+1)
		}
		changes = append(changes, change)
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return strings.Compare(a.Field, b.Field) })
	return changes
}

// Unchanged is Changes for a pin that has lapsed, given its Program.Fields. It has no values of the pin's.
func Unchanged(pinned []string, obj map[string]any) []Change {
	return each(pinned, func(field string) Change {
		where := addressOfField(strings.Split(field, stepSeparator))
		live := where.find(fields.Holding(obj))
		return Change{Field: where.String(), Owner: live, Live: live}
	})
}
