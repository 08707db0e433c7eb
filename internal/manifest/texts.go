package manifest

import (
	"errors"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/textedit"
	"kpatch.io/kpatch/internal/yamldoc"
)

// checkText refuses a $yaml, $json or $lines that could edit no string.
func (d *document) checkText(content map[string]any, at yamldoc.Route) {
	directive, found := textedit.ReadDirective(content)
	// Anywhere else it may be data in a free-form field, which only the schema can tell.
	holdsStrings := at.Up(1) == "annotations" || len(at) == 2 && slices.Contains([]string{secretData, secretStringData, "binaryData"}, at.Up(1))
	if !found || !holdsStrings {
		return
	}
	for _, err := range problem.Split(directive.Check()) {
		where := at.Key(string(directive.Format))
		if fault, ok := errors.AsType[*textedit.Error](err); ok {
			if fault.Rule > 0 {
				where = where.Entry(fault.Rule - 1)
			}
			// The evidence quotes the patch, and whether that is a Secret's may not be known yet.
			d.refuse(where, "%s", fault.Reason)
		}
	}
}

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
