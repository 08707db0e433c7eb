package manifest

import (
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamlscalar"
)

var (
	// entryStep matches [0], [name=app], [name="a]b",port=80] and [=value], with the rest of the path.
	entryStep = regexp.MustCompile(`(?s)^\[((?:"(?:[^"\\]|\\.)*"|.)*?)\]($|[.\[].*)`)
	entryKey  = regexp.MustCompile(`([^=,]*)=("(?:[^"\\]|\\.)*"|[^,]*)`)
)

// Locate returns the place of a field, or of the nearest field above it that the patch has. The field is spelt as
// fields.Path or the server spells it; an index in it counts the entries of merged, if that is not nil.
func (p *Patch) Locate(field string, merged map[string]any) problem.Position {
	if p.chunk == nil {
		return p.At
	}
	node, line := p.route.follow(p.chunk.parsed(), 1)
	start := cursor{node: node, line: line, rest: field, merged: merged, countsMerged: merged != nil}
	found := start.descend(p.chunk)
	if rest, ok := strings.CutPrefix(strings.TrimPrefix(field, "."), secretData); ok && p.encoded {
		start.rest = secretStringData + rest
		if plain := start.descend(p.chunk); len(plain.rest) <= len(found.rest) {
			found = plain
		}
	}
	return p.chunk.at(found.line)
}

// parsed returns the nodes of a chunk that has been read without fault before.
func (c *chunk) parsed() *yaml.Node {
	c.reparse.Do(func() { c.tree, _, _ = c.parse() })
	return c.tree
}

// cursor is a place in a patch and in the merged object, with the part of a path that remains to be followed.
// Paths do not escape the dots in a key, so only the patch's own keys can tell where a step ends.
type cursor struct {
	node         *yaml.Node
	line         int
	rest         string
	merged       any
	countsMerged bool
}

func (c cursor) descend(in *chunk) cursor {
	for moved := true; moved && c.rest != ""; {
		if c.node.Kind == yaml.SequenceNode {
			c, moved = c.intoEntry(in)
		} else {
			c, moved = c.intoKey()
		}
	}
	return c
}

// intoKey takes the longest key that the path starts with.
func (c cursor) intoKey() (best cursor, moved bool) {
	best = c
	for key, v := range members(c.node) {
		name, deletes := strings.CutPrefix(resolved(key).Value, deleteValues+"/")
		rest, ok := cutKey(c.rest, name)
		hasParts := v.Kind != yaml.ScalarNode || v.Tag == yamlscalar.TagNull
		if deletes && hasMember(c.node, name) {
			continue
		}
		if ok && (rest == "" || hasParts) && len(rest) < len(best.rest) {
			best, moved = cursor{v, key.Line, rest, mapOf(c.merged)[name], c.countsMerged}, true
		}
	}
	return best, moved
}

func hasMember(node *yaml.Node, name string) bool {
	key, _ := member(node, name)
	return key != nil
}

func cutKey(path, key string) (rest string, ok bool) {
	if rest, ok = strings.CutPrefix(path, "["+key+"]"); !ok {
		rest, ok = strings.CutPrefix(strings.TrimPrefix(path, "."), key)
	}
	return rest, ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

func (c cursor) intoEntry(in *chunk) (cursor, bool) {
	parts := entryStep.FindStringSubmatch(c.rest)
	if parts == nil {
		return c, false
	}
	entries, _ := (&decoder{chunk: in, lenient: true}).value(c.node).([]any)
	merged, _ := c.merged.([]any)
	i, mergedEntry := -1, any(nil)
	switch index, err := strconv.Atoi(parts[1]); {
	case err != nil:
		if j := indexByKeys(merged, parts[1]); j >= 0 {
			mergedEntry = merged[j]
		}
		i = indexByKeys(entries, parts[1])
	case !c.countsMerged:
		i = nthEntry(entries, index)
	case index >= 0 && index < len(merged):
		i, mergedEntry = indexOfSource(entries, merged[index]), merged[index]
	}
	if i < 0 {
		return c, false
	}
	return cursor{resolved(c.node.Content[i]), c.node.Content[i].Line, parts[2], mergedEntry, c.countsMerged}, true
}

// isEntry reports whether an element of a list is sent to the server, rather than being a directive.
func isEntry(element any) bool { return len(fields.ReadList([]any{element}).Entries) == 1 }

func nthEntry(entries []any, n int) int {
	for i, entry := range entries {
		if isEntry(entry) {
			if n--; n == -1 {
				return i
			}
		}
	}
	return -1
}

// indexByKeys finds the entry for name=app, port=80,protocol="TCP" or =value. It may lack a key that has a default.
func indexByKeys(entries []any, spelt string) int {
	if value, ok := strings.CutPrefix(spelt, "="); ok {
		return bestMatch(entries, func(entry any) int { return boolToInt(spells(value, entry)) })
	}
	pairs := entryKey.FindAllStringSubmatch(spelt, -1)
	return bestMatch(entries, func(entry any) (score int) {
		for _, pair := range pairs {
			v, has := mapOf(entry)[pair[1]]
			if has && !spells(pair[2], v) {
				return 0
			}
			score += boolToInt(has)
		}
		return score
	})
}

func spells(text string, v any) bool {
	unquoted, err := strconv.Unquote(text)
	return v == text || err == nil && v == unquoted || fields.JSON(v) == text
}

// indexOfSource finds the entry of a patch that an entry of the merged object came from.
func indexOfSource(entries []any, merged any) int {
	return bestMatch(entries, func(entry any) (score int) {
		content, isMap := fields.Plain(entry).(map[string]any)
		if !isMap || !isEntry(entry) {
			return boolToInt(fields.Equal(entry, merged))
		}
		named := content["name"] != nil && fields.Equal(content["name"], mapOf(merged)["name"])
		for key, v := range content {
			equal := fields.Equal(v, mapOf(merged)[key])
			if !equal && isScalar(v) && !named {
				return 0
			}
			score += boolToInt(equal)
		}
		return score
	})
}

// bestMatch returns the first entry with the highest score, or -1 if none scores.
func bestMatch(entries []any, score func(entry any) int) int {
	best, highest := -1, 0
	for i, entry := range entries {
		if points := score(entry); points > highest {
			best, highest = i, points
		}
	}
	return best
}

func boolToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}
