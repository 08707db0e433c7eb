package textedit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
)

// change is how one value of a tree differs after an edit. It has Keys, Entries, Text, or else Before and After.
// Records store it. Unlike a fields.Delta, it finds its entries again in a list that somebody has reordered.
type change struct {
	// Before and After are nil for absence.
	Before *fields.StoredCell `json:"before,omitempty"`
	After  *fields.StoredCell `json:"after,omitempty"`
	// Keys holds the changes inside a map, and Entries those inside a list.
	Keys    map[string]*change `json:"keys,omitempty"`
	Entries []entryChange      `json:"entries,omitempty"`
	// Text is the edit of a string that holds a text of its own.
	Text *Edit `json:"text,omitempty"`
}

// entryChange is a list entry that came, went or changed.
type entryChange struct {
	change
	// Identity is its key, if it has one.
	Identity string `json:"identity,omitempty"`
	// Index is its place: in the earlier list if it went, and otherwise in the edited one.
	Index int `json:"index"`
	// Follows is the hash of the entry that stood before one that went.
	Follows string `json:"follows,omitempty"`
	// Copies counts the entries like it that the edit left alone.
	Copies int `json:"copies,omitempty"`
}

// differ finds the change between two trees. It holds the edits of strings inside them, by their text before and after.
type differ map[[2]string]*Edit

func stringPair(before, after fields.Cell) [2]string {
	from, _ := before.Value.(string)
	to, _ := after.Value.(string)
	return [2]string{from, to}
}

// compare returns nil for equal values.
func (d differ) compare(before, after fields.Cell, g *guide) *change {
	if before.Equal(after) {
		return nil
	}
	switch changed := after.Value.(type) {
	case string:
		if edit := d[stringPair(before, after)]; edit != nil && edit.Created != before.Present && (before.Value != nil || edit.Created) {
			return &change{Text: edit}
		}
	case map[string]any:
		if old, isMap := before.Value.(map[string]any); isMap {
			return &change{Keys: d.compareKeys(old, changed, g)}
		}
	case []any:
		if old, isList := before.Value.([]any); isList {
			if entries, moved := d.compareEntries(old, changed, g); !moved {
				return &change{Entries: entries}
			}
		}
	}
	return &change{Before: before.Stored(), After: after.Stored()}
}

func (d differ) compareKeys(old, changed map[string]any, g *guide) map[string]*change {
	keys := map[string]*change{}
	for key := range old {
		if c := d.compare(fields.Holding(old).Key(key), fields.Holding(changed).Key(key), g.at(key)); c != nil {
			keys[key] = c
		}
	}
	for key := range changed {
		if _, compared := old[key]; !compared {
			keys[key] = d.compare(fields.Cell{}, fields.Holding(changed).Key(key), g.at(key))
		}
	}
	return keys
}

// compareEntries also reports whether an entry has moved. An order can only be taken back whole.
func (d differ) compareEntries(old, changed []any, g *guide) (entries []entryChange, moved bool) {
	stays, added := make([]bool, len(old)), map[string]bool{}
	var untouched []any
	for j, i := range align(old, changed, g) {
		before := fields.Cell{}
		if i >= 0 {
			stays[i], before = true, fields.Holding(old[i])
		}
		if c := d.compare(before, fields.Holding(changed[j]), g); c != nil {
			entries = append(entries, entryChange{change: *c, Identity: g.identity(changed[j]), Index: j})
			added[unordered(changed[j])] = i < 0
		} else {
			untouched = append(untouched, changed[j])
		}
	}
	for i, entry := range old {
		if stays[i] {
			continue
		}
		gone := entryChange{change: change{Before: &fields.StoredCell{Value: entry}}, Identity: g.identity(entry), Index: i}
		if i > 0 {
			gone.Follows = entryHash(old[i-1], g)
		}
		entries, moved = append(entries, gone), moved || added[unordered(entry)]
	}
	countCopies(entries, untouched)
	return entries, moved
}

// countCopies fills in the Copies of some changes. It spells out only those of the untouched entries that may be one.
func countCopies(changes []entryChange, untouched []any) {
	weights, copies := map[int]bool{}, map[string]int{}
	for _, c := range changes {
		if v := cmp.Or(c.After, c.Before); v != nil {
			weights[weight(v.Value)] = true
		}
	}
	for _, entry := range untouched {
		if weights[weight(entry)] {
			copies[unordered(entry)]++
		}
	}
	for i, c := range changes {
		if v := cmp.Or(c.After, c.Before); v != nil {
			changes[i].Copies = copies[unordered(v.Value)]
		}
	}
}

// entryHash lets an entry be found again, by its key or else by its content. Edits store it.
func entryHash(entry any, g *guide) string {
	if identity := g.identity(entry); identity != "" {
		return shortHash(identity)
	}
	return shortHash(unordered(entry))
}

// walk visits the changes that hold no others, with their paths.
func (c *change) walk(path string, g *guide, secret bool, visit func(path string, g *guide, leaf *change)) {
	switch {
	case c == nil:
	case c.Keys != nil:
		for _, key := range slices.Sorted(maps.Keys(c.Keys)) {
			c.Keys[key].walk(path+g.keyStep(key, secret), g.at(key), secret, visit)
		}
	case c.Entries != nil:
		for _, entry := range c.Entries {
			entry.walk(path+entry.step(secret), g, secret, visit)
		}
	default:
		visit(path, g, c)
	}
}

// parts lists the values that change. A new map counts by its keys, unless it is a list's entry.
func (c *change) parts(root string, g *guide, secret bool) []Part {
	var parts []Part
	c.walk(root, g, secret, func(path string, g *guide, leaf *change) {
		added, _ := leaf.After.Cell().Value.(map[string]any)
		switch {
		case leaf.Text != nil:
			for _, inner := range leaf.Text.Parts() {
				parts = append(parts, Part{path + inner.Path, inner.Before, inner.After})
			}
		case len(added) > 0 && leaf.Before == nil && !strings.HasSuffix(path, "]"):
			parts = append(parts, differ{}.compare(fields.Holding(mapping.empty()), leaf.After.Cell(), nil).parts(path, g, secret)...)
		default:
			parts = append(parts, Part{cmp.Or(path, "."), leaf.Before.Cell(), leaf.After.Cell()})
		}
	})
	return parts
}

func (c *change) nestedEdits() []*Edit {
	var edits []*Edit
	c.walk("", nil, true, func(_ string, _ *guide, leaf *change) {
		if leaf.Text != nil {
			edits = append(edits, leaf.Text)
		}
	})
	return edits
}

var simpleKey = compiledOnUse(`^[\pL\d_-]+$`)

// keyStep names a key of a map. In a Secret a key may be a token itself, so it is named only if the patch spells it.
func (g *guide) keyStep(key string, secret bool) string {
	if secret && g.at(key) == nil {
		return ".***"
	}
	if simpleKey().MatchString(key) {
		return "." + key
	}
	return "." + strconv.Quote(key)
}

// step names an entry by its key or, since a key is one of a Secret's values, by its index.
func (e entryChange) step(secret bool) string {
	if secret || e.Identity == "" {
		return fmt.Sprintf("[%d]", e.Index)
	}
	return "[" + strings.ReplaceAll(e.Identity, `"`, "") + "]"
}
