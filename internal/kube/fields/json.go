package fields

import (
	"encoding/json"
	"slices"
	"strconv"
)

// JSON spells a decoded value compactly, with sorted keys. Stored hashes rest on it, so it gives exactly what json.Marshal does.
// Every list entry is compared by this spelling, and the usual values take a fraction of the time without reflection.
func JSON(v any) string { return string(appendJSON(make([]byte, 0, 128), v)) }

func appendJSON(text []byte, v any) []byte {
	switch v := v.(type) {
	case string:
		return appendString(text, v)
	case int64:
		return strconv.AppendInt(text, v, 10)
	case map[string]any:
		if len(v) > 0 {
			return appendMap(text, v)
		}
	case []any:
		if len(v) > 0 {
			return appendList(text, v)
		}
	}
	return appendMarshalled(text, v)
}

func appendMarshalled(text []byte, v any) []byte {
	// A value that came from JSON always encodes.
	spelt, _ := json.Marshal(v)
	return append(text, spelt...)
}

func appendString(text []byte, s string) []byte {
	for i := range len(s) {
		if b := s[i]; b < ' ' || b > '~' || b == '"' || b == '\\' || b == '<' || b == '>' || b == '&' {
			return appendMarshalled(text, s)
		}
	}
	return append(append(append(text, '"'), s...), '"')
}

func appendMap(text []byte, content map[string]any) []byte {
	keys := make([]string, 0, 8)
	for key := range content {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	mark := byte('{')
	for _, key := range keys {
		text, mark = appendMember(append(text, mark), key, content[key]), ','
	}
	return append(text, '}')
}

func appendMember(text []byte, key string, v any) []byte {
	return appendJSON(append(appendString(text, key), ':'), v)
}

func appendList(text []byte, list []any) []byte {
	mark := byte('[')
	for _, entry := range list {
		text, mark = appendJSON(append(text, mark), entry), ','
	}
	return append(text, ']')
}
