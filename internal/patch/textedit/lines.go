package textedit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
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

// has reports whether some lines, as trimLines gives them, start at an index.
func (p page) has(trimmed []string, at int) bool {
	return len(trimmed) > 0 && at >= 0 && at+len(trimmed) <= len(p) &&
		slices.EqualFunc(p[at:at+len(trimmed)], trimmed, func(l line, wanted string) bool { return l.trimmed == wanted })
}

// find lists the indexes at which such lines start. The copies that it finds do not overlap.
func (p page) find(trimmed []string) []int {
	var starts []int
	for at := 0; at < len(p); at++ {
		if p.has(trimmed, at) {
			starts = append(starts, at)
			at += len(trimmed) - 1
		}
	}
	return starts
}

// finder returns find for lines that are not yet trimmed. It searches only once for the lines that many hunks share.
func (p page) finder() func(lines []string) []int {
	found := map[string][]int{}
	return func(lines []string) []int {
		trimmed := trimLines(lines)
		key := strings.Join(trimmed, "\n")
		if _, searched := found[key]; !searched {
			found[key] = p.find(trimmed)
		}
		return found[key]
	}
}

// covered lists, in order, the indexes of all the lines in the copies of a rule's text.
func (p page) covered(r rule) []int {
	var indexes []int
	for _, start := range p.find(r.trimmed) {
		for i := range r.trimmed {
			indexes = append(indexes, start+i)
		}
	}
	return indexes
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
		for _, i := range p.covered(r) {
			inside[i] = true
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
			found = append(found, after.hunkAt(step.at, step.at+len(rules[i].trimmed), hunk{Rule: i + 1, Found: true}))
		}
		after = step.applyTo(after, i+1)
	}
	splices := splicesBetween(text, before, after)
	hunks := append(hunksOf(before, after, diffsBetween(before, after)), found...)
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

// applyTo carries the step out, and reuses the memory of the page.
func (s lineStep) applyTo(p page, rule int) page {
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

// plan returns what the rule with this index has to do to the page.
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
	if r.deletes {
		return lineStep{remove: p.covered(r)}, nil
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
	switch copies := p.find(r.trimmed); {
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
	switch others, copies := p.outside(matches, r), p.find(r.trimmed); {
	case len(others) > 0 && len(matches) > 1:
		return step, true, p.ambiguity(keyReplaces, r.replaces, matches)
	case len(others) > 0:
		return lineStep{remove: others, at: others[0], add: r.indented(marginOf(p[others[0]].text))}, true, p.checkReplacement(others[0], r.trimmed)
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
			if start := p.skipBlank(at, 1); p.has(earlier.trimmed, start) && !slices.Equal(earlier.trimmed, r.trimmed) {
				at = start + len(earlier.trimmed)
			}
		}
		if start := p.skipBlank(at, 1); p.has(r.trimmed, start) {
			return lineStep{at: start}, nil
		}
		return lineStep{at: at, add: r.indented(p.marginBeside(anchor, 1))}, nil
	}
	at := anchor
	for _, later := range slices.Backward(r.siblingsAmong(rules[index+1:])) {
		if start := p.skipBlank(at-1, -1) + 1 - len(later.trimmed); p.has(later.trimmed, start) && !slices.Equal(later.trimmed, r.trimmed) {
			at = start
		}
	}
	if start := p.skipBlank(at-1, -1) + 1 - len(r.trimmed); p.has(r.trimmed, start) {
		return lineStep{at: start}, nil
	}
	return lineStep{at: at, add: r.indented(p.marginBeside(anchor, -1))}, nil
}

// skipBlank returns the first index, going one way from at, that is not a blank line's. It may lie outside the page.
func (p page) skipBlank(at, direction int) int {
	for at >= 0 && at < len(p) && p[at].trimmed == "" {
		at += direction
	}
	return at
}

// nextVisible returns the line at which skipBlank stops, or an empty one outside the page.
func (p page) nextVisible(from, direction int) line {
	if at := p.skipBlank(from, direction); at >= 0 && at < len(p) {
		return p[at]
	}
	return line{}
}

// marginBeside returns the anchor's indentation or, on the side where it opens or closes a block, that of the block's nearest line.
func (p page) marginBeside(anchor, direction int) string {
	own, next := marginOf(p[anchor].text), marginOf(p.nextVisible(anchor+direction, direction).text)
	if len(next) > len(own) && (direction > 0 || closesBlock.MatchString(p[anchor].trimmed)) {
		return next
	}
	return own
}

// diffsBetween compares a page with an edited copy of itself, in which the lines that stay still have their numbers.
func diffsBetween(before, after page) []lcs.Diff {
	var diffs []lcs.Diff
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
			diffs = append(diffs, lcs.Diff{Start: oldStart, End: oldEnd, ReplStart: start, ReplEnd: i})
		}
		oldStart, start = oldEnd+1, i+1
	}
	return diffs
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
	for _, d := range diffsBetween(before, after) {
		var added strings.Builder
		for _, l := range after[d.ReplStart:d.ReplEnd] {
			added.WriteString(l.text + eol)
		}
		splices = append(splices, splice{offset(d.Start), offset(d.End), added.String()})
	}
	return unterminated(text, splices)
}
