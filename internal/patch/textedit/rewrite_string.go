package textedit

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"go.yaml.in/yaml/v3"
)

// editString changes only what differs in a string that may hold a text of its own. It reports false if the string's style does not allow that.
func (w *rewriter) editString(old *node, wanted any) bool {
	from, wasString := old.value.(string)
	to, isString := wanted.(string)
	_, isNumber := exactText(wanted)
	switch {
	case !wasString || !isString || isNumber || w.plainStyle:
		return false
	case old.style == yaml.LiteralStyle:
		return w.editLiteral(old, from, to)
	case old.style == yaml.DoubleQuotedStyle:
		return w.editQuoted(old, from, to)
	}
	return false
}

// editLiteral edits a block scalar that starts with |, whose lines are the lines of its value.
func (w *rewriter) editLiteral(old *node, from, to string) bool {
	fromBody, toBody := strings.TrimRight(from, "\n"), strings.TrimRight(to, "\n")
	if from[len(fromBody):] != to[len(toBody):] || strings.TrimSpace(fromBody) == "" || !fitsBlock(toBody) {
		return false
	}
	fromBody += "\n"
	at, done := w.nextLine(old.header), 0
	offset := func(inValue int) int {
		for range strings.Count(fromBody[done:inValue], "\n") {
			at = w.nextLine(at)
		}
		done = inValue
		return at
	}
	for _, edit := range udiff.Lines(fromBody, toBody+"\n") {
		start := offset(edit.Start)
		w.put(start, offset(edit.End), w.literalLines(edit.New, old.margin))
	}
	return true
}

// escape matches the spelling of one character that starts with a backslash, in JSON or YAML.
var escape = regexp.MustCompile(`^\\(?:u[dD][89abAB]..\\u....|u....|U........|x..|.)`)

// editQuoted edits a string in double quotes, and leaves the escapes of the rest as they are.
func (w *rewriter) editQuoted(old *node, from, to string) bool {
	// A string that is folded over lines does not spell each of its characters.
	spelling := w.text[old.start+1 : max(old.end-1, old.start+1)]
	if strings.ContainsAny(spelling, "\r\n") {
		return false
	}
	at, done := 0, 0
	offset := func(inValue int) int {
		for range utf8.RuneCountInString(from[done:inValue]) {
			_, size := utf8.DecodeRuneInString(spelling[at:])
			if strings.HasPrefix(spelling[at:], `\`) {
				size = len(escape.FindString(spelling[at:min(at+len(`\ud83d\ude00`), len(spelling))]))
			}
			at += size
		}
		done = inValue
		return old.start + 1 + at
	}
	for _, s := range differences(from, to) {
		start, quoted := offset(s.start), w.doubleQuoted(s.text)
		w.put(start, offset(s.end), quoted[1:len(quoted)-1])
	}
	return true
}
