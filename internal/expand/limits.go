package expand

import "errors"

// These are the API server's limit for a request, and the nesting that kpatch allows in a patch.
const (
	maxObjectBytes = 3 << 20
	maxDepth       = 200
)

var errTooLarge = errors.New("the patch makes the object larger than 3 MiB or deeper than 200 levels; make it add or copy less")

// isTooLarge reports whether a value passes the limits. It looks at no more of it than they allow.
func isTooLarge(v any) bool { return roomAfter(v, maxObjectBytes, maxDepth) < 0 }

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
