package fields

import (
	"iter"
	"strconv"
	"strings"
)

// Spelling is a field as the server and its libraries spell it in messages: spec.containers[0].env[name="A"].
// The dots in a key are not escaped, so only the keys of a map can tell where a step ends.
type Spelling string

// CutKey takes off the longest of a map's keys that the spelling starts with.
func (s Spelling) CutKey(keys iter.Seq[string]) (key string, rest Spelling, found bool) {
	rest = s
	for candidate := range keys {
		after, ok := strings.CutPrefix(string(s), "["+candidate+"]")
		if !ok {
			after, ok = strings.CutPrefix(strings.TrimPrefix(string(s), "."), candidate)
		}
		if ok && (after == "" || after[0] == '.' || after[0] == '[') && len(after) < len(rest) {
			key, rest, found = candidate, Spelling(after), true
		}
	}
	return key, rest, found
}

// CutEntry takes off the step to an entry of a list.
func (s Spelling) CutEntry() (entry EntryStep, rest Spelling, found bool) {
	parts := spelledEntry.FindStringSubmatch(string(s))
	if parts == nil {
		return entrySpelling(""), s, false
	}
	return entrySpelling(parts[1]), Spelling(parts[2]), true
}

// entrySpelling is what stands between the brackets: 0, name=app, port=80,protocol="TCP" or =value.
type entrySpelling string

func (e entrySpelling) Index() (int, bool) {
	index, err := strconv.Atoi(string(e))
	return index, err == nil
}

func (e entrySpelling) Find(entries []any) int {
	if index, isIndex := e.Index(); isIndex {
		if index < 0 || index >= len(entries) {
			return -1
		}
		return index
	}
	value, byValue := strings.CutPrefix(string(e), "=")
	pairs := spelledKey.FindAllStringSubmatch(string(e), -1)
	return BestMatch(entries, func(entry any) (score int) {
		if byValue && spells(value, entry) {
			return 1
		}
		for _, pair := range pairs {
			if given := Holding(entry).Key(pair[1]); given.Present && !spells(pair[2], given.Value) {
				return 0
			} else if given.Present {
				score++
			}
		}
		return score
	})
}

func spells(text string, v any) bool {
	unquoted, err := strconv.Unquote(text)
	return v == text || err == nil && v == unquoted || JSON(v) == text
}

// BestMatch returns the first entry with the highest score, or -1 if none scores.
func BestMatch(entries []any, score func(entry any) int) int {
	best, highest := -1, 0
	for i, entry := range entries {
		if points := score(entry); points > highest {
			best, highest = i, points
		}
	}
	return best
}
