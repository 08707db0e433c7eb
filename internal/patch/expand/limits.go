package expand

import (
	"errors"

	"kpatch.io/kpatch/internal/yamldoc"
)

// maxObjectBytes is the API server's limit for a request.
const maxObjectBytes = 3 << 20

var errTooLarge = errors.New("the patch makes the object larger than 3 MiB or deeper than 200 levels; make it add or copy less")

// isTooLarge reports whether a value exceeds the limits. It looks at no more of it than they allow.
func isTooLarge(v any) bool { return roomAfter(v, maxObjectBytes, yamldoc.MaxDepth) < 0 }

// roomAfter takes the rough size of a value from room. The result is negative if the value is too large or too deep.
func roomAfter(v any, room, depth int) int {
	if room < 0 || depth < 0 {
		return -1
	}
	switch v := v.(type) {
	case map[string]any:
		for key, part := range v {
			room = roomAfter(part, room-len(key), depth-1)
		}
	case []any:
		for _, entry := range v {
			room = roomAfter(entry, room, depth-1)
		}
	case string:
		room -= len(v)
	}
	return room - 1
}
