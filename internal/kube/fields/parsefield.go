package fields

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// This file reads a path out of a message of the server or its libraries, so that the rest of kpatch has only Path.

var (
	// spelledEntry matches [0], [name=app], [name="a]b",port=80] and [=value], with the rest of the path.
	spelledEntry = regexp.MustCompile(`(?s)^\[((?:"(?:[^"\\]|\\.)*"|.)*?)\]($|[.\[].*)`)
	spelledKey   = regexp.MustCompile(`([^=,]*)=("(?:[^"\\]|\\.)*"|[^,]*)`)
)

// ParseField reads a field such as spec.containers[0].env[name="A"]. The dots in a key are not escaped there, so trees,
// which are objects or patches, tell where a key ends. The path may have steps by index, which only FindIn can follow.
func ParseField(text string, trees ...any) Path {
	if text == "" {
		return ""
	}
	var path Path
	key, rest, isKey := cutKey(text, trees)
	isList := slices.ContainsFunc(trees, func(tree any) bool { return Holding(tree).Entries() != nil })
	if entry := spelledEntry.FindStringSubmatch(text); entry != nil && (isList || !isKey) {
		path, rest = path.step(stepOf(parseEntry(entry[1]))), entry[2]
	} else {
		path = At(key)
	}
	var below []any
	for _, tree := range trees {
		if content, _ := tree.(map[string]any); path.IsEntry() {
			// The outline of a JSON patch has maps in the place of lists.
			below = slices.AppendSeq(append(below, Holding(tree).Entries()...), maps.Values(content))
		} else {
			below = append(below, content[path.Name()])
		}
	}
	return path + ParseField(rest, below...)
}

// cutKey takes off the longest key of the trees that a text starts with. If there is none, it cuts at the next dot or bracket.
func cutKey(text string, trees []any) (key, rest string, found bool) {
	bare := strings.TrimPrefix(text, ".")
	for _, tree := range trees {
		content, _ := tree.(map[string]any)
		for candidate := range content {
			after, ok := strings.CutPrefix(text, "["+candidate+"]")
			if !ok {
				after, ok = strings.CutPrefix(bare, candidate)
			}
			if ok && len(after) < len(text) && (after == "" || after[0] == '.' || after[0] == '[') && (!found || len(after) < len(rest)) {
				key, rest, found = candidate, after, true
			}
		}
	}
	if found {
		return key, rest, true
	}
	if end := strings.IndexAny(bare, ".["); end > 0 {
		return bare[:end], bare[end:], false
	}
	return bare, "", false
}

// parseEntry reads what stands between the brackets: 0, name=app, port=80,protocol="TCP" or =value. Anything else is a key of a map.
func parseEntry(text string) fieldpath.PathElement {
	if index, err := strconv.Atoi(text); err == nil {
		return fieldpath.IndexElement(index)
	}
	if scalar, byValue := strings.CutPrefix(text, "="); byValue {
		return fieldpath.ValueElement(parseScalar(scalar))
	}
	var key value.FieldList
	for _, pair := range spelledKey.FindAllStringSubmatch(text, -1) {
		key = append(key, value.Field{Name: pair[1], Value: parseScalar(pair[2])})
	}
	if !isSpellable(key) {
		return fieldpath.FieldNameElement(text)
	}
	key.Sort()
	return fieldpath.PathElement{Key: &key}
}

func parseScalar(text string) value.Value {
	var v any
	if unquoted, err := strconv.Unquote(text); err == nil {
		v = unquoted
	} else if json.Unmarshal([]byte(text), &v) != nil {
		v = text
	}
	return value.NewValueInterface(v)
}
