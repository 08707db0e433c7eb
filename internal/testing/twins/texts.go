package twins

import (
	"slices"
	"strings"
)

// linesOf returns a string that Subject.Texts names as the list of its lines, and any other value as it is.
// To a history, such a string is an atomic list.
func (s *Subject) linesOf(name string, v any) any {
	text, isText := v.(string)
	if !isText || !slices.Contains(s.Texts, name) {
		return v
	}
	lines := []any{}
	for line := range strings.Lines(text) {
		// That is how YAML spells a list that has no line left.
		if line != "[]\n" {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
	return lines
}

// textOf is the reverse of linesOf.
func (s *Subject) textOf(name string, v any) any {
	lines, isList := v.([]any)
	if !isList || !slices.Contains(s.Texts, name) {
		return v
	}
	var text strings.Builder
	for _, line := range lines {
		content, _ := line.(string)
		text.WriteString(content + "\n")
	}
	return text.String()
}
