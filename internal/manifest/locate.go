package manifest

import (
	"maps"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamldoc"
)

// Locate returns the place of a field, or of the nearest field above it that the patch has. The field is spelt as
// fields.Path or the server spells it; an index in it counts the entries of merged, if that is not nil.
func (p *Patch) Locate(field string, merged map[string]any) problem.Position {
	if p.written == nil {
		return p.At
	}
	if o, found := p.operationFor(fields.Spelling(field), merged); found {
		return p.LocateOperation(o)
	}
	start := cursor{node: p.written.Parsed().Follow(p.route), rest: fields.Spelling(field), merged: merged, countsMerged: merged != nil}
	found := start.descend()
	if rest, ok := strings.CutPrefix(strings.TrimPrefix(field, "."), secretData); ok && p.encoded {
		start.rest = fields.Spelling(secretStringData + rest)
		if plain := start.descend(); len(plain.rest) <= len(found.rest) {
			found = plain
		}
	}
	return found.node.At()
}

// cursor is a place in a patch and in the merged object, with the part of a path that remains to be followed.
type cursor struct {
	node         yamldoc.Node
	rest         fields.Spelling
	merged       any
	countsMerged bool
}

// descend follows as much of the path as the patch has.
func (c cursor) descend() cursor {
	switch {
	case c.rest == "":
		return c
	case c.node.IsList():
		return c.intoEntry()
	}
	return c.intoKey()
}

func (c cursor) intoKey() cursor {
	members := map[string]yamldoc.Node{}
	for key, v := range c.node.Members() {
		name, deletes := strings.CutPrefix(key, deleteValues+"/")
		_, isKnown := members[name]
		_, hasList := c.node.Member(name)
		if !isKnown && (!deletes || !hasList) {
			members[name] = v
		}
	}
	name, rest, found := c.rest.CutKey(maps.Keys(members))
	if !found {
		return c
	}
	if _, isScalar := members[name].Text(); isScalar && rest != "" {
		// The path names a longer key, which the patch lacks.
		return c
	}
	return cursor{members[name], rest, mapOf(c.merged)[name], c.countsMerged}.descend()
}

// intoEntry takes the entry that the path names, unless a wildcard has more of the path.
func (c cursor) intoEntry() cursor {
	spelt, rest, found := c.rest.CutEntry()
	if !found {
		return c
	}
	decoded, _, _ := c.node.Decode(true)
	entries, merged := fields.Holding(decoded).Entries(), fields.Holding(c.merged).Entries()
	var mergedEntry any
	if j := spelt.Find(merged); j >= 0 {
		mergedEntry = merged[j]
	}
	named := spelt.Find(entries)
	if index, isIndex := spelt.Index(); isIndex && c.countsMerged {
		named = indexOfSource(entries, mergedEntry)
	} else if isIndex {
		named = nthEntry(entries, index)
	}
	best := c
	for _, i := range []int{named, slices.IndexFunc(entries, fields.IsWildcard)} {
		if i < 0 {
			continue
		}
		if below := (cursor{c.node.Entries()[i], rest, mergedEntry, c.countsMerged}).descend(); len(below.rest) < len(best.rest) {
			best = below
		}
	}
	return best
}

// isEntry reports whether an element of a list is sent to the server, rather than being a directive.
func isEntry(element any) bool { return len(fields.ReadList([]any{element}).Entries) == 1 }

func nthEntry(entries []any, n int) int {
	for i, entry := range entries {
		if !isEntry(entry) {
			continue
		}
		if n == 0 {
			return i
		}
		n--
	}
	return -1
}

// indexOfSource finds the entry of a patch that an entry of the merged object came from.
func indexOfSource(entries []any, merged any) int {
	return fields.BestMatch(entries, func(entry any) (score int) {
		content, isMap := fields.Plain(entry).(map[string]any)
		if (!isMap || !isEntry(entry)) && fields.Equal(entry, merged) {
			return 1
		} else if !isEntry(entry) {
			return 0
		}
		named := content["name"] != nil && fields.Equal(content["name"], mapOf(merged)["name"])
		for key, v := range content {
			if fields.Equal(v, mapOf(merged)[key]) {
				score++
			} else if isScalar(v) && !named {
				return 0
			}
		}
		return score
	})
}
