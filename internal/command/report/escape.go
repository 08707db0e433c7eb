package report

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// CI runners take these for commands: :: at the start of a line, and ##[ anywhere.
var (
	leadingCommand = regexp.MustCompile(`(?m)^([\s\p{Z}]*)::`)
	inlineCommand  = regexp.MustCompile(`##(vso)?\[`)
)

// escape spells out whatever could steer a terminal or a CI runner, or hide from a reader. It keeps line feeds and tabs.
func escape(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) || r == '\n' || r == '\t' {
			shown.WriteRune(r)
		} else {
			shown.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	text = shown.String()
	if strings.Contains(text, "::") {
		text = leadingCommand.ReplaceAllString(text, `$1\::`)
	}
	return inlineCommand.ReplaceAllString(text, `##$1\[`)
}

// oneLine escapes a text that must stay in its line or column.
func oneLine(text string) string {
	return strings.Join(strings.Fields(escape(text)), " ")
}

// hang indents all lines but the first, so that none can pass for a line of kpatch's own.
func hang(text, indent string) string { return strings.ReplaceAll(text, "\n", "\n"+indent) }
