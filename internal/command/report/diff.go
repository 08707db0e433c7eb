package report

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/charmbracelet/x/ansi"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/fields"
)

// diff returns a result's unified diff, safe to print, or "" if it has none.
func (l resultLines) diff(result *fleet.Result, s scrubber) (string, error) {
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
	_, hunks, differs := strings.Cut(udiff.Unified("old", "new", before, after), "+++ new\n")
	if !differs {
		return "", nil
	}
	label, with := l.label(result.Context, result.Ref), view.Join(": ", string(result.Action), oneLine(result.Patch))
	return "--- " + label + " (live)\n+++ " + label + " (" + with + ")\n" + escape(hunks), nil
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

// mapStrings copies a part of an object, changing its string values.
func mapStrings(value any, change func(string) string) any {
	return fields.Rewritten(value, nil, func(scalar any) any {
		if text, ok := scalar.(string); ok {
			return change(text)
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
