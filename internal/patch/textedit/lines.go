package textedit

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kpatch.io/kpatch/internal/problem"
)

const (
	// An error quotes this many candidates, each cut to quotedBytes.
	quotedLines = 5
	quotedBytes = 80
)

// line is one line of a text that is being edited.
type line struct {
	// text has no line break, and trimmed has no outer spaces either.
	text, trimmed string
	// number and start are its place in the unedited text. number is 0 for a line that a rule added.
	number, start int
	// rule is the entry that added it, from 1.
	rule int
}

// page is a text as a list of lines.
type page []line

func pageOf(text string) page {
	lines := make(page, 0, strings.Count(text, "\n")+1)
	start := 0
	for raw := range strings.Lines(text) {
		lines = append(lines, line{text: withoutLineBreak(raw), trimmed: strings.TrimSpace(raw), number: len(lines) + 1, start: start})
		start += len(raw)
	}
	return lines
}

func newLines(texts []string, rule int) page {
	lines := make(page, len(texts))
	for i, text := range texts {
		lines[i] = line{text: text, trimmed: strings.TrimSpace(text), rule: rule}
	}
	return lines
}

func (p page) texts() []string {
	var texts []string
	for _, l := range p {
		texts = append(texts, l.text)
	}
	return texts
}

// has reports whether a block starts at an index.
func (p page) has(block []string, at int) bool {
	return len(block) > 0 && at >= 0 && at+len(block) <= len(p) &&
		slices.EqualFunc(p[at:at+len(block)], block, func(l line, wanted string) bool { return l.trimmed == wanted })
}

// find lists the indexes at which a block starts.
func (p page) find(block []string) []int {
	var starts []int
	for at := 0; at < len(p); at++ {
		if p.has(block, at) {
			starts = append(starts, at)
			at += len(block) - 1
		}
	}
	return starts
}

// matching lists the lines that an expression matches. Spaces at the end of a line cannot be seen, so they do not hinder a match.
func (p page) matching(expression *regexp.Regexp) []int {
	var matches []int
	for i, l := range p {
		visible := strings.TrimRight(l.text, " \t")
		if expression.MatchString(l.text) || visible != l.text && expression.MatchString(visible) {
			matches = append(matches, i)
		}
	}
	return matches
}

// outside drops the indexes that lie in the text of one of the rules.
func (p page) outside(indexes []int, rules ...rule) []int {
	inside := map[int]bool{}
	for _, r := range rules {
		for _, start := range p.find(r.block) {
			for i := range r.block {
				inside[start+i] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(indexes), func(i int) bool { return inside[i] })
}

// editLines returns the splices that make a text follow the rules of $lines, and the hunks that describe them.
func editLines(directive Directive, text string) ([]splice, []hunk, error) {
	rules, err := readRules(directive.Patch)
	if err != nil {
		return nil, nil, err
	}
	before := pageOf(text)
	after := slices.Clone(before)
	var found []hunk
	for i := range rules {
		step, fault := after.plan(rules, i)
		if fault != nil {
			fault.Rule = i + 1
			return nil, nil, fault
		}
		if step.isIdle() && rules[i].anchor != nil {
			found = append(found, after.hunkAt(step.at, step.at+len(rules[i].block), hunk{Rule: i + 1, Found: true}))
		}
		after = step.on(after, i+1)
	}
	splices := splicesBetween(text, before, after)
	hunks := append(hunksOf(before, after), found...)
	if fault := checkDeletions(rules, hunks); fault != nil {
		return nil, nil, fault
	}
	if broken := brokenRule(rules, hunks, pageOf(spliced(text, splices))); broken > 0 {
		return nil, nil, &Error{Rule: broken, Reason: "is undone by another entry of the same $lines; keep one of the two"}
	}
	return splices, hunks, nil
}

// lineStep is what one rule has to do.
type lineStep struct {
	// remove lists lines by index. add goes in before the line at, where a text that is already there starts too.
	remove []int
	at     int
	add    []string
}

func (s lineStep) isIdle() bool { return len(s.remove) == 0 && len(s.add) == 0 }

func (s lineStep) on(p page, rule int) page {
	if len(s.remove) > 0 {
		kept := p[:0]
		for i, l := range p {
			if _, goes := slices.BinarySearch(s.remove, i); !goes {
				kept = append(kept, l)
			}
		}
		p = kept
	}
	return slices.Insert(p, s.at, newLines(s.add, rule)...)
}

func (s lineStep) shifted(by int) lineStep {
	for i := range s.remove {
		s.remove[i] += by
	}
	s.at += by
	return s
}

func (p page) plan(rules []rule, index int) (lineStep, *Error) {
	scope, fault := p.scope(rules[index])
	if fault != nil {
		return lineStep{}, fault
	}
	step, fault := p[scope.start:scope.end].planInScope(rules, index, scope.hasCloser)
	return step.shifted(scope.start), fault
}

// planInScope is plan for a page that has only the lines which the rule is limited to.
func (p page) planInScope(rules []rule, index int, hasCloser bool) (lineStep, *Error) {
	r := rules[index]
	copies := p.find(r.block)
	if r.deletes {
		var step lineStep
		for _, start := range copies {
			for i := range r.block {
				step.remove = append(step.remove, start+i)
			}
		}
		return step, nil
	}
	if r.replaces != nil {
		searched, fault := p.searched(rules, index)
		if fault != nil {
			return lineStep{}, fault
		}
		if step, found, fault := p[searched.start:searched.end].replace(r); found {
			return step.shifted(searched.start), fault
		}
	}
	switch {
	case r.anchor != nil:
		return p.place(rules, index)
	case len(copies) > 0:
		return lineStep{at: copies[0]}, nil
	case r.within != nil:
		return p.addLast(r, hasCloser), nil
	}
	return lineStep{at: len(p), add: r.lines}, nil
}

// replace reports false if the page has neither a line to replace nor the rule's text.
func (p page) replace(r rule) (step lineStep, found bool, fault *Error) {
	matches := p.matching(r.replaces)
	switch others, copies := p.outside(matches, r), p.find(r.block); {
	case len(others) > 0 && len(matches) > 1:
		return step, true, p.ambiguity(keyReplaces, r.replaces, matches)
	case len(others) > 0:
		return lineStep{remove: others, at: others[0], add: r.indented(marginOf(p[others[0]].text))}, true, p.checkReplacement(others[0], r.block)
	case len(copies) > 0:
		return lineStep{at: copies[0]}, true, nil
	}
	return step, false, nil
}

// anchorOf returns the line that a rule's after or before matches.
func (p page) anchorOf(rules []rule, index int) (int, *Error) {
	r := rules[index]
	matches := p.matching(r.anchor)
	if len(matches) > 1 {
		// An anchor may match the very text that it places.
		if others := p.outside(matches, r.siblingsAmong(rules)...); len(others) == 1 {
			matches = others
		}
	}
	if len(matches) != 1 {
		return 0, p.ambiguity(r.side, r.anchor, matches)
	}
	return matches[0], nil
}

// place puts a rule's text beside its anchor. Rules with the same anchor stand there in their own order.
func (p page) place(rules []rule, index int) (lineStep, *Error) {
	r := rules[index]
	anchor, fault := p.anchorOf(rules, index)
	if fault != nil {
		return lineStep{}, fault
	}
	if r.side == keyAfter {
		at := anchor + 1
		for _, earlier := range r.siblingsAmong(rules[:index]) {
			if start := p.skipBlank(at, 1); p.has(earlier.block, start) && !slices.Equal(earlier.block, r.block) {
				at = start + len(earlier.block)
			}
		}
		if start := p.skipBlank(at, 1); p.has(r.block, start) {
			return lineStep{at: start}, nil
		}
		return lineStep{at: at, add: r.indented(p.marginAfter(anchor))}, nil
	}
	at := anchor
	for _, later := range slices.Backward(r.siblingsAmong(rules[index+1:])) {
		if start := p.skipBlank(at-1, -1) + 1 - len(later.block); p.has(later.block, start) && !slices.Equal(later.block, r.block) {
			at = start
		}
	}
	if start := p.skipBlank(at-1, -1) + 1 - len(r.block); p.has(r.block, start) {
		return lineStep{at: start}, nil
	}
	return lineStep{at: at, add: r.indented(p.marginBefore(anchor))}, nil
}

// skipBlank returns the first index, going one way from at, that is not a blank line's. It may lie outside the page.
func (p page) skipBlank(at, direction int) int {
	for at >= 0 && at < len(p) && p[at].trimmed == "" {
		at += direction
	}
	return at
}

// marginAfter returns the anchor's indentation or, if the anchor opens a block, that of the block's first line.
func (p page) marginAfter(anchor int) string {
	return p.deeperMargin(anchor, p.skipBlank(anchor+1, 1))
}

var closesBlock = regexp.MustCompile(`^([})\]]|</)`)

// marginBefore returns the anchor's indentation or, if the anchor closes a block, that of the block's last line.
func (p page) marginBefore(anchor int) string {
	if !closesBlock.MatchString(p[anchor].trimmed) {
		return marginOf(p[anchor].text)
	}
	return p.deeperMargin(anchor, p.skipBlank(anchor-1, -1))
}

func (p page) deeperMargin(anchor, neighbour int) string {
	margin := marginOf(p[anchor].text)
	if neighbour >= 0 && neighbour < len(p) && len(marginOf(p[neighbour].text)) > len(margin) {
		return marginOf(p[neighbour].text)
	}
	return margin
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
var wordOrEscape = regexp.MustCompile(`\\.|[\pL\d_]{3,}`)

// resembling lists the lines that have the longest start of the longest word of an expression, or else a word one slip away from it.
func (p page) resembling(expression *regexp.Regexp) []int {
	longest := ""
	for _, word := range wordOrEscape.FindAllString(expression.String(), -1) {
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
		if longest != "" && slices.ContainsFunc(wordOrEscape.FindAllString(l.text, -1), func(word string) bool { return problem.IsNear(word, longest) }) {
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

// gap is a run of lines that went from one page, and the run that came in their place on the next.
type gap struct {
	oldStart, oldEnd, start, end int
}

// gapsBetween compares a page with an edited copy of itself.
func gapsBetween(before, after page) []gap {
	var gaps []gap
	oldStart, start := 0, 0
	for i := 0; i <= len(after); i++ {
		oldEnd := len(before)
		if i < len(after) {
			oldEnd = after[i].number - 1
		}
		if oldEnd < 0 {
			continue
		}
		if oldStart < oldEnd || start < i {
			gaps = append(gaps, gap{oldStart, oldEnd, start, i})
		}
		oldStart, start = oldEnd+1, i+1
	}
	return gaps
}

// splicesBetween returns the splices that turn a text, whose page is before, into the edited page.
func splicesBetween(text string, before, after page) []splice {
	eol, size := lineBreak(text), len(terminated(text))
	offset := func(i int) int {
		if i == len(before) {
			return size
		}
		return before[i].start
	}
	var splices []splice
	for _, g := range gapsBetween(before, after) {
		var added strings.Builder
		for _, l := range after[g.start:g.end] {
			added.WriteString(l.text + eol)
		}
		splices = append(splices, splice{offset(g.oldStart), offset(g.oldEnd), added.String()})
	}
	return unterminated(text, splices)
}
