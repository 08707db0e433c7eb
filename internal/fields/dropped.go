package fields

import (
	"fmt"
	"strings"
)

// ExplainDropped words the refusal of a patch that sets a whole value, and so loses the entries that Dropped has found.
func ExplainDropped(path Path, before any, dropped []string) string {
	remedy := `add the key "$patch: merge" to keep them, or "$patch: replace" to drop them`
	if _, isList := before.([]any); isList {
		remedy = `add the entry "{$patch: merge}" to keep them, or "{$patch: replace}" to drop them`
	}
	return fmt.Sprintf("the server treats %s as one value, so setting it would drop %s; %s", path, strings.Join(dropped, ", "), remedy)
}
