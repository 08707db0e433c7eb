package between

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/patch/textedit"
)

// text describes the change inside a string. It is absent unless some directive gives the later string byte for byte.
func (d *describer) text(at place, before, after fields.Cell) fields.Cell {
	from, to := before.Value.(string), after.Value.(string)
	hasLines := strings.Contains(strings.TrimSpace(from), "\n") || strings.HasSuffix(from, "\n")
	for _, format := range []textedit.Format{textedit.JSON, textedit.YAML, textedit.Lines, textedit.Regex} {
		var argument any
		switch {
		case format == textedit.JSON && json.Valid([]byte(from)), format == textedit.YAML && hasLines:
			argument = d.treeEdit(textedit.Tree(format, from), textedit.Tree(format, to))
		case format == textedit.Lines && hasLines:
			argument = lineRules(from, to)
		case format == textedit.Regex && hasLines:
			argument = spanReplacement(from, to)
		}
		if fields.IsEmpty(argument) {
			continue
		}
		if part := d.firstThatWorks(at, before, after, map[string]any{string(format): argument}); part.Present {
			return part
		}
	}
	return fields.Cell{}
}

// treeEdit returns the argument of $yaml or $json, or nil.
func (d *describer) treeEdit(before, after fields.Cell) any {
	if !fields.IsCollection(before.Value) || !fields.IsCollection(after.Value) {
		return nil
	}
	return d.value(place{name: "root", inValue: true}, before, after).Value
}

// maxLineSteps is how many changes a text may have before it is easier to read whole.
const maxLineSteps = 60

// A lineStep is a change that one entry of $lines can make: it replaces one line, or removes or adds a run of them.
type lineStep struct {
	at             int
	removed, added []string
}

// lineRules returns the argument of $lines, or nil. It tries each rule on the text that those before it leave.
func lineRules(from, to string) []any {
	lines := slices.Collect(strings.Lines(from))
	steps, kept := lineSteps(lines, slices.Collect(strings.Lines(to)))
	if len(steps) > maxLineSteps || kept == 0 {
		return nil
	}
	var rules []any
	for _, step := range steps {
		next := slices.Concat(lines[:step.at], step.added, lines[step.at+len(step.removed):])
		candidates := step.rules(lines)
		i := slices.IndexFunc(candidates, func(rule any) bool {
			return withRule(rule, strings.Join(lines, "")) == strings.Join(next, "") && withRule(rule, to) == to
		})
		if i < 0 {
			return nil
		}
		rules, lines = append(rules, candidates[i]), next
	}
	return rules
}

// withRule returns what one entry of $lines makes of a text, or nil if it is refused.
func withRule(rule any, text string) any {
	edited, _, err := expand.TextEditor().Apply(textedit.Directive{Format: textedit.Lines, Patch: []any{rule}}, fields.Holding(text))
	if err != nil {
		return nil
	}
	return edited.Value
}

// lineSteps returns the changes from top to bottom, each at its place once those before it are made, and how many lines stay.
func lineSteps(from, to []string) (steps []lineStep, kept int) {
	kept = len(from)
	for _, diff := range lcs.DiffLines(from, to) {
		at, removed, added := diff.ReplStart, from[diff.Start:diff.End], to[diff.ReplStart:diff.ReplEnd]
		kept -= len(removed)
		for len(removed) > 0 && len(added) > 0 && (len(removed) == len(added) || settingOf(removed[0], added[0]) != "") {
			steps = append(steps, lineStep{at, removed[:1], added[:1]})
			at, removed, added = at+1, removed[1:], added[1:]
		}
		if len(removed) > 0 {
			steps = append(steps, lineStep{at: at, removed: removed})
		}
		if len(added) > 0 {
			steps = append(steps, lineStep{at: at, added: added})
		}
	}
	return steps, kept
}

// rules returns the entries of $lines that may make the step, those that depend least on the rest of the text first.
func (s lineStep) rules(lines []string) []any {
	var forms []map[string]any
	switch text := blockOf(s.added); {
	case len(s.added) == 0:
		forms = append(forms, map[string]any{"text": blockOf(s.removed), fields.Directive: fields.VerbDelete})
	case len(s.removed) > 0:
		if setting := settingOf(s.removed[0], s.added[0]); setting != "" {
			forms = append(forms, map[string]any{"text": text, "replaces": setting})
		}
		forms = append(forms, map[string]any{"text": text, "replaces": matching(s.removed[0])})
	default:
		if s.at == len(lines) {
			forms = append(forms, map[string]any{"text": text})
		}
		if s.at > 0 {
			forms = append(forms, map[string]any{"text": text, "after": matching(lines[s.at-1])})
		}
		if s.at < len(lines) {
			forms = append(forms, map[string]any{"text": text, "before": matching(lines[s.at])})
		}
	}
	var rules []any
	for _, opener := range append([]string{""}, openersAbove(lines[:s.at], slices.Concat(s.removed, s.added)[0])...) {
		for _, form := range forms {
			rules = append(rules, within(form, opener))
		}
	}
	return rules
}

// within limits a rule to the block that a line opens, if there is one. A rule that is only a text is spelt as that.
func within(rule map[string]any, opener string) any {
	switch {
	case opener != "":
		return fields.Overlay(map[string]any{"within": matching(opener)}, fields.Holding(rule), nil).Value
	case len(rule) == 1:
		return rule["text"]
	}
	return rule
}

// openersAbove returns the lines that may open a block around another, nearest first: those with less indentation, and a [section].
func openersAbove(above []string, line string) (openers []string) {
	depth := len(marginOf(line))
	for _, candidate := range slices.Backward(above) {
		switch trimmed := strings.TrimSpace(candidate); {
		case strings.HasPrefix(trimmed, "["):
			return append(openers, candidate)
		case trimmed != "" && len(marginOf(candidate)) < depth:
			openers, depth = append(openers, candidate), len(marginOf(candidate))
		}
	}
	return openers
}

func marginOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// blockOf returns some lines as the text of a rule, without the margin that the first of them has.
func blockOf(lines []string) string {
	if len(lines) == 1 {
		return strings.TrimSpace(lines[0])
	}
	var block strings.Builder
	for _, line := range lines {
		block.WriteString(strings.TrimRight(strings.TrimPrefix(line, marginOf(lines[0])), "\r\n") + "\n")
	}
	return block.String()
}

// matching returns the expression for one line, whatever its indentation.
func matching(line string) string {
	return startOf(line) + regexp.QuoteMeta(strings.TrimSpace(line)) + "$"
}

func startOf(line string) string {
	if marginOf(line) == "" {
		return "^"
	}
	return `^\s*`
}

// setting matches the start of a line such as "level = 2", "level: 2" or "level 2".
var setting = regexp.MustCompile(`^\s*([\w./-]+)\s*?([=:]|\s[^=:\s])`)

// settingOf returns the expression for a line by the name that two versions of it share, so that it matches any value. It is empty if they share none.
func settingOf(old, changed string) string {
	a, b := setting.FindStringSubmatch(old), setting.FindStringSubmatch(changed)
	if a == nil || b == nil || a[1] != b[1] {
		return ""
	}
	separator := `\s`
	if len(a[2]) == 1 {
		separator = `\s*` + a[2]
	}
	return startOf(old) + regexp.QuoteMeta(a[1]) + separator
}

// spanReplacement returns the argument of a $regex for all from the first changed line to the last, with a line on either side.
// It serves the changes that $lines cannot make, such as to blank lines, and is nil if it would repeat much of the text.
func spanReplacement(from, to string) []any {
	old, changed := slices.Collect(strings.Lines(from)), slices.Collect(strings.Lines(to))
	diffs := lcs.DiffLines(old, changed)
	first, last := diffs[0], diffs[len(diffs)-1]
	start, beyond := max(first.Start-1, 0), min(len(old)-last.End, 1)
	span, replacement := strings.Join(old[start:last.End+beyond], ""), strings.Join(changed[start:last.ReplEnd+beyond], "")
	if 2*(len(span)+len(replacement)) > len(to) {
		return nil
	}
	return []any{strings.ReplaceAll(regexp.QuoteMeta(span), "\n", `\n`), strings.ReplaceAll(replacement, "$", "$$")}
}
