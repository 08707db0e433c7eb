package between

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/textedit"
)

// This file lays a patch out as a person would. A YAML library would sort $patch before name, and spread every entry over lines.

const (
	indentation = "  "
	// flowWidth is how long a list or an entry may be on one line.
	flowWidth = 100
)

// leadingKeys come first in their map, in this order: those that say what something is, and then what to do with it.
var leadingKeys = []string{
	"apiVersion", "kind", "name", "namespace", "metadata", "op", "text",
	"id", "key", "host", "mountPath", "containerPort", "port", "protocol", fields.Directive, fields.ListKey,
}

// runnerCommand matches what a CI runner would take for a command if it were printed.
var runnerCommand = regexp.MustCompile(`(?m)^[\s\p{Z}]*::|##(vso)?\[`)

func printed(document map[string]any) string {
	return strings.TrimPrefix(block(document, ""), "\n") + "\n"
}

// block returns the entries of a map or list, each after a line break and a margin.
func block(v any, margin string) string {
	var text strings.Builder
	for _, key := range sortedKeys(v) {
		text.WriteString("\n" + margin + scalar(key, false) + ":" + valueAfter(fields.Holding(v).Key(key).Value, margin, false))
	}
	for _, entry := range fields.Holding(v).Entries() {
		text.WriteString("\n" + margin + "-" + valueAfter(entry, margin, true))
	}
	return text.String()
}

// valueAfter returns what follows a key's colon or an entry's dash.
func valueAfter(v any, margin string, isEntry bool) string {
	margin += indentation
	if text, isText := v.(string); isText && fitsLiteral(text) {
		return " " + literal(text, margin)
	}
	if !fields.IsCollection(v) {
		return " " + scalar(v, false)
	}
	if fields.IsEmpty(v) || suitsFlow(v, isEntry) && len(margin)+len(flow(v)) <= flowWidth {
		return " " + flow(v)
	}
	if isEntry {
		return " " + strings.TrimPrefix(block(v, margin), "\n"+margin)
	}
	return block(v, margin)
}

// suitsFlow holds for a list of single values, with or without a directive, and for a list's entry that has only those.
func suitsFlow(v any, isEntry bool) bool {
	needsLines := func(part any) bool {
		text, _ := part.(string)
		return fields.IsCollection(part) || strings.Contains(text, "\n")
	}
	if content, isMap := v.(map[string]any); isMap {
		return isEntry && !slices.ContainsFunc(slices.Collect(maps.Values(content)), needsLines)
	}
	list := fields.ReadList(fields.Holding(v).Entries())
	return len(list.Deletions) == 0 && !slices.ContainsFunc(list.Entries, needsLines)
}

func flow(v any) string {
	var parts []string
	switch v := v.(type) {
	case map[string]any:
		for _, key := range sortedKeys(v) {
			parts = append(parts, scalar(key, true)+": "+flow(v[key]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case []any:
		for _, entry := range v {
			parts = append(parts, flow(entry))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return scalar(v, true)
}

func sortedKeys(v any) []string {
	content, _ := v.(map[string]any)
	rank := func(key string) int {
		switch i := slices.Index(leadingKeys, key); {
		case key == fields.Directive && content[key] == fields.VerbDelete:
			// What an entry is reads best before the word that deletes it.
			return len(leadingKeys) + 1
		case i >= 0:
			return i
		}
		return len(leadingKeys)
	}
	// The values that a list loses stand right after that list.
	subject := func(key string) string { return strings.TrimPrefix(key, deleteValues) }
	return slices.SortedFunc(maps.Keys(content), func(a, b string) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(subject(a), subject(b)), cmp.Compare(b, a))
	})
}

func scalar(v any, inFlow bool) string {
	if text, isText := v.(string); isText && runnerCommand.MatchString(text) {
		return strings.ReplaceAll(strconv.Quote(text), "##", `#\x23`)
	}
	return textedit.Spell(v, inFlow)
}

// fitsLiteral reports whether a text has several lines, and is safe to print as it is beneath a |.
func fitsLiteral(text string) bool {
	isHidden := func(character rune) bool {
		return !unicode.IsGraphic(character) && character != '\n' && character != '\t'
	}
	first := strings.TrimLeft(text, "\n")
	return strings.Contains(text, "\n") && first != "" && marginOf(first) == "" && !strings.HasSuffix(text, "\n\n") &&
		!strings.ContainsFunc(text, isHidden) && !runnerCommand.MatchString(text)
}

func literal(text, margin string) string {
	text, endsLine := strings.CutSuffix(text, "\n")
	lines := []string{"|-"}
	if endsLine {
		lines[0] = "|"
	}
	for line := range strings.SplitSeq(text, "\n") {
		if line != "" {
			line = margin + line
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
