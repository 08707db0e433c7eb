package manifest

import (
	"strings"

	"kpatch.io/kpatch/internal/fields"
)

// lineBranches describes $lines as digestOf needs it. Like a merged entry, a line counts by its content,
// unless it says what it replaces: then a new value continues the patch.
func lineBranches(rules []any) []string {
	var branches []string
	for _, rule := range rules {
		if replaces := fields.Holding(rule).Key("replaces"); replaces.Present {
			branches = append(branches, branch("replaces", replaces.Value, nil))
			continue
		}
		if text, isText := rule.(string); isText {
			rule = strings.TrimSpace(text)
		}
		branches = append(branches, branch("line", rule, nil))
	}
	return branches
}
