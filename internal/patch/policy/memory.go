package policy

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
)

// MemoryPrefix starts the annotation in which a pin keeps its memory. Its lines have columns, with tabs between them.
// The first is the header. Each other one is a record, for an instance of a slot that the pin has changed.
const MemoryPrefix = "memory.kpatch.io/"

// The columns of the header.
const (
	versionColumn = iota
	stateColumn
	// editsColumn counts the hand edits that were overridden. They leave no other trace for the warning to see.
	editsColumn
	reasonColumn
	headerColumns
)

// The columns of a record.
const (
	// idColumn has the slot's number, its kind, and the address, with spaces between them.
	idColumn = iota
	positionColumn
	// standingColumn is outdated or empty.
	standingColumn
	// beforeColumn is the owner's value, and afterColumn the pin's as the server stores it.
	beforeColumn
	afterColumn
	recordColumns
)

// Clusters store these words.
const (
	version = "1"

	started, holding, lapsed = "started", "holding", "lapsed"
	// waiting is a lapse that no write but kpatch's own ends.
	waiting  = "waiting"
	outdated = "outdated"
)

// Start is the memory of a pin that knows nothing yet. The policy takes the content of a write of kpatch's own
// that carries it as the owner's, which also ends being outdated.
const Start = version + "\t" + started + "\t0\t"

// Key is the annotation with the memory of one pin.
func Key(id string) string { return MemoryPrefix + id }

func annotationsOf(obj map[string]any) map[string]any {
	all, _ := fields.Holding(obj).Key("metadata").Key("annotations").Value.(map[string]any)
	return all
}

// IDs lists the pins whose memory an object carries, sorted.
func IDs(obj map[string]any) []string {
	var ids []string
	for _, key := range slices.Sorted(maps.Keys(annotationsOf(obj))) {
		if id, isMemory := strings.CutPrefix(key, MemoryPrefix); isMemory {
			ids = append(ids, id)
		}
	}
	return ids
}

// Memory is what a pin has noted on one object.
type Memory struct {
	// Started is set until the policy has seen a write.
	Started bool
	// Lapsed says why the pin has given way. It is empty while the pin holds.
	Lapsed string
	// Outdated lists the values about which the owner has changed its mind.
	Outdated []Override

	id      string
	records []record
}

// An Override is a field with the value that its owner wants and the one that the pin gives it, spelt for people.
type Override struct{ Field, Owner, Pinned string }

type record struct {
	kind          slotKind
	address       address
	position      int
	before, after fields.Cell
}

// Read returns the memory of a pin, and false if the object has none.
func Read(obj map[string]any, id string) (Memory, bool, error) {
	content, found := annotationsOf(obj)[Key(id)].(string)
	if !found {
		return Memory{}, false, nil
	}
	lines := strings.Split(content, "\n")
	header := strings.Split(lines[0], "\t")
	if header[versionColumn] != version || len(header) != headerColumns {
		return Memory{}, true, fmt.Errorf("the annotation %s is damaged, or from a newer kpatch", Key(id))
	}
	m := Memory{id: id, Started: header[stateColumn] == started, Lapsed: unescape(header[reasonColumn], textEscapes)}
	for _, line := range lines[1:] {
		columns := strings.Split(line, "\t")
		r, err := readRecord(columns)
		if err != nil {
			return Memory{}, true, fmt.Errorf("the annotation %s cannot be read: %w", Key(id), err)
		}
		if columns[standingColumn] == outdated {
			m.Outdated = append(m.Outdated, Override{r.address.String(), describe(r.owners()), describe(r.after)})
		}
		m.records = append(m.records, r)
	}
	return m, true, nil
}

func readRecord(columns []string) (r record, err error) {
	id := strings.SplitN(columns[idColumn], " ", 3)
	if len(columns) != recordColumns || len(id) != 3 || restorers[slotKind(id[1])] == nil {
		return r, errUnreadable
	}
	r.kind = slotKind(id[1])
	if r.position, err = strconv.Atoi(columns[positionColumn]); err != nil || r.position < 0 {
		return r, errUnreadable
	}
	if r.address, err = readAddress(id[2]); err != nil {
		return r, err
	}
	if r.before, err = decode(columns[beforeColumn]); err != nil {
		return r, err
	}
	r.after, err = decode(columns[afterColumn])
	return r, err
}

// owners is the owner's value, without the nulls that keep the places of entries.
func (r record) owners() fields.Cell {
	if r.kind != entriesSlot || !r.before.Present {
		return r.before
	}
	return fields.Holding(slices.DeleteFunc(slices.Clone(r.before.Entries()), func(entry any) bool { return entry == nil }))
}

// place leads to the value that a restorer works on. The last step of a slot for all other keys or entries is a wildcard.
func (r record) place() address {
	if r.kind == keysSlot || r.kind == entriesSlot {
		return r.address[:len(r.address)-1]
	}
	return r.address
}

func describe(v fields.Cell) string {
	if !v.Present {
		return "nothing"
	}
	return fields.JSON(v.Value)
}
