package report

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/charmbracelet/x/ansi"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

// A difference is what one patch does to one object, in all the contexts where it does the same. Its texts are safe to print.
type difference struct {
	// first is the result whose hunks are shown. The others may have other lines around the changed ones.
	first         *fleet.Result
	header, hunks string
}

// differences are in the order of their first results.
func (p *printer) differences(results []*fleet.Result) ([]difference, error) {
	s := p.newScrubber()
	var all []difference
	for _, result := range results {
		hunks, err := hunksOf(result, s)
		if err != nil {
			return nil, err
		}
		if hunks != "" || p.Layout == Diffs && (result.Action == fleet.Patched || result.Action == fleet.Reverted) {
			all = append(all, difference{first: result, hunks: hunks})
		}
	}
	return mapped(groupBy(all, p.essenceOf), func(same []difference) difference {
		d, contexts := same[0], mapped(same, func(d difference) string { return d.first.Context })
		label, with := p.sharedLabel(contexts, d.first.Ref), view.Join(": ", string(d.first.Action), oneLine(d.first.Patch))
		switch {
		case d.hunks == "":
			d.header = label + " (" + with + "): no value changes, only who owns the fields, or the undo record\n"
		case len(same) > 1:
			d.header = fmt.Sprintf("--- %s (live)\n+++ %s in %d contexts (%s)\n", label, p.label("", d.first.Ref), len(same), with)
		default:
			d.header = "--- " + label + " (live)\n+++ " + label + " (" + with + ")\n"
		}
		return d
	}), nil
}

// essenceOf is the same for differences that change the same fields of one object in the same way, in whichever context.
func (p *printer) essenceOf(d difference) string {
	result := d.first
	parts := []string{p.label("", result.Ref), result.Patch, string(result.Action)}
	for _, change := range result.Changes {
		parts = append(parts, change.Path)
	}
	for line := range strings.Lines(d.hunks) {
		if !result.IsRestart && (line[0] == '+' || line[0] == '-') {
			parts = append(parts, line)
		}
	}
	return fmt.Sprintf("%q", parts)
}

// sharedLabel names an object in one context or several.
func (p *printer) sharedLabel(contexts []string, ref object.Ref) string {
	if contexts = slices.Compact(contexts); len(contexts) == 1 {
		return p.label(contexts[0], ref)
	}
	return view.Join(" ", p.label("", ref), "--contexts", oneLine(strings.Join(contexts, ",")))
}

// hunksOf returns a result's unified diff without its header, safe to print, or "" if it has none.
func hunksOf(result *fleet.Result, s scrubber) (string, error) {
	if result.Before == nil && result.After == nil {
		return "", nil
	}
	redact := keepingApart(s.text)
	before, err := lineByLineYAML(mapStrings(result.Before, redact))
	if err != nil {
		return "", err
	}
	after, err := lineByLineYAML(mapStrings(result.After, redact))
	if err != nil {
		return "", err
	}
	_, hunks, _ := strings.Cut(udiff.Unified("old", "new", before, after), "+++ new\n")
	return escape(hunks), nil
}

// keepingApart numbers the texts that redact would make equal, so that masking hides no change.
func keepingApart(redact func(string) string) func(string) string {
	originals := map[string][]string{}
	return func(text string) string {
		masked := redact(text)
		if masked == text {
			return text
		}
		if !slices.Contains(originals[masked], text) {
			originals[masked] = append(originals[masked], text)
		}
		if n := slices.Index(originals[masked], text) + 1; n > 1 {
			return fmt.Sprintf("%s (%d)", masked, n)
		}
		return masked
	}
}

// lineByLineYAML gives every line of a multi-line value a line of its own. The encoder would quote the whole value for one
// trailing space, carriage return or emoji, so it gets each line in hex.
func lineByLineYAML(obj any) (string, error) {
	marker := rand.Text()
	encoded, err := toYAML(mapStrings(obj, func(text string) string {
		lines := strings.Split(text, "\n")
		for i, line := range lines {
			if len(lines) > 1 && line != "" {
				lines[i] = marker + hex.EncodeToString([]byte(line))
			}
		}
		return strings.Join(lines, "\n")
	}))
	lines := strings.Split(encoded, "\n")
	for i, line := range lines {
		if indent, digits, found := strings.Cut(line, marker); found {
			plain, _ := hex.DecodeString(digits)
			lines[i] = indent + string(plain)
		}
	}
	return strings.Join(lines, "\n"), err
}

// leastMaskedNumber spares ports and counts, which a Secret may hold by chance.
const leastMaskedNumber = 100_000

// mapStrings copies a part of an object, changing its string values. It masks a number too, such as a PIN, if change would mask its digits.
func mapStrings(value any, change func(string) string) any {
	return fields.Rewritten(value, nil, func(scalar any) any {
		if text, ok := scalar.(string); ok {
			return change(text)
		}
		if number, ok := scalar.(int64); ok && number >= leastMaskedNumber {
			if digits := strconv.FormatInt(number, 10); change(digits) != digits {
				return change(digits)
			}
		}
		return scalar
	})
}

func (p palette) diff(text string) string {
	const headerLines = 2
	colours := map[byte]ansi.BasicColor{'-': ansi.Red, '+': ansi.Green, '@': ansi.Cyan}
	lines := strings.Split(text, "\n")
	for i, line := range lines[:len(lines)-1] {
		if i < headerLines {
			lines[i] = p.paint(ansi.Yellow, line)
		} else if colour, marked := colours[line[0]]; marked {
			lines[i] = p.paint(colour, line)
		}
	}
	return strings.Join(lines, "\n")
}
