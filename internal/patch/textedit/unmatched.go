package textedit

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
)

// This file words what is said of an expression that matches no line, or too many.

const (
	// An error quotes this many candidates, each cut to quotedBytes.
	quotedLines = 5
	quotedBytes = 80
)

// Unmatched describes each entry of $lines that finds no line to replace or delete in a string.
func (d Directive) Unmatched(live fields.Cell) []string {
	text, err := d.textIn(live)
	if d.Format != Lines || err != nil {
		return nil
	}
	var remarks []string
	rules, _ := readRules(d.Patch)
	p := pageOf(text)
	for i, r := range rules {
		step, fault := p.plan(rules, i)
		switch {
		case fault != nil || len(step.remove) > 0:
		case r.deletes:
			remarks = append(remarks, fmt.Sprintf("entry %d of $lines finds no such text to delete%s", i+1, Nearest(regexp.MustCompile(regexp.QuoteMeta(r.trimmed[0])), text, d.Secret)))
		case r.replaces != nil && len(step.add) > 0:
			remarks = append(remarks, fmt.Sprintf("entry %d of $lines finds no line to replace, so its text is added%s", i+1, Nearest(r.replaces, text, d.Secret)))
		}
	}
	return remarks
}

// Nearest ends a message with the lines of a text that are most like what an expression looks for. Of a secret text it says nothing.
func Nearest(expression *regexp.Regexp, text string, secret bool) string {
	p := pageOf(text)
	similar := p.resembling(expression)
	if len(p) == 1 {
		similar = []int{0}
	}
	if secret || len(similar) == 0 {
		return ""
	}
	return "; the nearest is " + p.quote(similar[:1])
}

// ambiguity is the error for an expression that does not match exactly one line.
func (p page) ambiguity(key string, expression *regexp.Regexp, matches []int) *Error {
	if len(matches) == 0 {
		fault := errorf("%s matches no line of the string; make it match one, and mind that it sees the line's indentation", key)
		fault.Evidence = fmt.Sprintf("the expression is %#q", expression)
		if similar := p.resembling(expression); len(similar) > 0 {
			fault.Evidence += "; the nearest are " + p.quote(similar)
		}
		return fault
	}
	var numbers []string
	for _, i := range matches[:min(len(matches), quotedLines)] {
		numbers = append(numbers, p[i].label())
	}
	if len(matches) > quotedLines {
		numbers = append(numbers, "…")
	}
	fault := errorf("%s matches %d lines of the string: %s; make it match one, or limit the entry to a block with within", key, len(matches), strings.Join(numbers, ", "))
	fault.Evidence = p.quote(matches)
	return fault
}

// An escape such as \s is no part of a word.
var wordOrEscape = compiledOnUse(`\\.|[\pL\d_]{3,}`)

// resembling lists the lines that have the longest start of the longest word of an expression, or else a word one slip away from it.
func (p page) resembling(expression *regexp.Regexp) []int {
	longest := ""
	for _, word := range wordOrEscape().FindAllString(expression.String(), -1) {
		if len(word) > len(longest) && word[0] != '\\' {
			longest = word
		}
	}
	letters := []rune(longest)
	for size := min(len(letters), 16); size >= 3; size-- {
		if similar := p.matching(regexp.MustCompile("(?i)" + string(letters[:size]))); len(similar) > 0 {
			return similar
		}
	}
	var similar []int
	for i, l := range p {
		if longest != "" && slices.ContainsFunc(wordOrEscape().FindAllString(l.text, -1), func(word string) bool { return problem.IsNear(word, longest) }) {
			similar = append(similar, i)
		}
	}
	return similar
}

func (p page) quote(indexes []int) string {
	var quoted []string
	for _, i := range indexes[:min(len(indexes), quotedLines)] {
		quoted = append(quoted, fmt.Sprintf("%s: %q", p[i].label(), clipped(p[i].text)))
	}
	return strings.Join(quoted, ", ")
}

func (l line) label() string {
	if l.number == 0 {
		return "the text of entry " + strconv.Itoa(l.rule)
	}
	return "line " + strconv.Itoa(l.number)
}

func clipped(text string) string { return text[:characterStart(text, min(len(text), quotedBytes))] }
