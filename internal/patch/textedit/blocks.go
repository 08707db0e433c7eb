package textedit

import (
	"regexp"
	"slices"
	"strings"
)

// This file finds the blocks of a text whose syntax it does not know: by braces, by [sections], or by indentation.

var (
	sectionHeader = regexp.MustCompile(`^\[\[?[^\[\],]+\]\]?\s*([#;].*)?$`)
	closesBlock   = regexp.MustCompile(`^([})\]]|</)`)
	// quotedOrComment matches the parts of a line in which a bracket is only a character.
	quotedOrComment = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'[^']*'|(?:^|\s)(?:#|//).*`)
)

// code returns a line without its quoted strings and its comment.
func code(text string) string { return strings.TrimSpace(quotedOrComment.ReplaceAllString(text, "")) }

// depthChange counts the braces and brackets that some lines open, less those that they close.
func depthChange(lines ...string) (depth int) {
	for _, text := range lines {
		text = code(text)
		depth += strings.Count(text, "{") + strings.Count(text, "[") - strings.Count(text, "}") - strings.Count(text, "]")
	}
	return depth
}

// block is a run of lines. The one at start opens it, and the one before end closes it if hasCloser is set.
type block struct {
	start, end int
	hasCloser  bool
}

// blockAt returns the block that a line opens. It reports false if that opens none.
func (p page) blockAt(start int) (block, bool) {
	b, next := block{start: start, end: start + 1}, p.skipBlank(start+1, 1)
	switch depth := depthChange(p[start].text); {
	case sectionHeader.MatchString(p[start].trimmed):
		b.end = p.sectionEnd(start)
		return b, true
	case depth > 0 || next < len(p) && p[next].trimmed == "{":
		for ; b.end < len(p) && (depth > 0 || b.end <= next); b.end++ {
			depth += depthChange(p[b.end].text)
		}
		b.hasCloser = true
		return b, depth <= 0
	}
	for ; next < len(p) && len(marginOf(p[next].text)) > len(marginOf(p[start].text)); next = p.skipBlank(next+1, 1) {
		b.end = next + 1
	}
	return b, b.end > start+1
}

// sectionEnd returns where the next section after a line starts, or the end of the page.
// Inside an array of TOML that is spread over lines, a line such as ["x"] is no section.
func (p page) sectionEnd(from int) int {
	for i, depth := from+1, 0; i < len(p); i++ {
		switch text := p[i].trimmed; {
		case depth <= 0 && sectionHeader.MatchString(text):
			return i
		case depth > 0 || strings.Contains(text, "[") && endsIn(code(text), "[,"):
			depth = max(depth+depthChange(text), 0)
		}
	}
	return len(p)
}

// scope returns the lines that a rule is limited to by its within, which without one are all.
func (p page) scope(r rule) (block, *Error) {
	if r.within == nil {
		return block{end: len(p)}, nil
	}
	matches := p.matching(r.within)
	if len(matches) != 1 {
		return block{}, p.ambiguity(keyWithin, r.within, matches)
	}
	b, opens := p.blockAt(matches[0])
	if !opens {
		return b, errorf("within matches %s of the string, which opens no block; match a line with an open brace, a [section], or one with deeper lines beneath it", p[b.start].label())
	}
	return b, nil
}

// addLast puts a rule's text at the end of a page that is one block, indented like the block's own lines.
func (p page) addLast(r rule, hasCloser bool) lineStep {
	at, margin := len(p)-oneIf(hasCloser), marginOf(p[0].text)
	// The blank lines and comments that end a section belong to the next.
	for at > 1 && (p[at-1].trimmed == "" || !hasCloser && strings.ContainsAny(p[at-1].trimmed[:1], "#;")) {
		at--
	}
	if first := slices.IndexFunc(p[1:at], func(l line) bool { return l.trimmed != "" && l.trimmed != "{" }); first >= 0 {
		margin = marginOf(p[1+first].text)
	} else if hasCloser {
		margin += "    "
	}
	return lineStep{at: at, add: r.indented(margin)}
}

// searched returns the lines in which a rule looks for the one that it replaces. Its after or before limits them.
func (p page) searched(rules []rule, index int) (block, *Error) {
	r := rules[index]
	if r.anchor == nil {
		return block{end: len(p)}, nil
	}
	anchor, fault := p.anchorOf(rules, index)
	if fault != nil || r.side == keyBefore {
		return block{end: anchor}, fault
	}
	b, opens := p.blockAt(anchor)
	if !opens {
		b.end = p.sectionEnd(anchor)
	}
	return block{start: anchor + 1, end: b.end}, nil
}

// checkReplacement refuses a text that would leave the lines after the one that it replaces without their start.
func (p page) checkReplacement(at int, lines []string) *Error {
	old, last := code(p[at].text), code(lines[len(lines)-1])
	_, opens := p.blockAt(at)
	switch {
	case (isBoundary(p[at].text) || endsIn(last, "{[")) && depthChange(p[at].text) != depthChange(lines...):
		return errorf("replaces %s of the string, and would leave its braces unbalanced; make the text open or close a block as that line does, or delete the whole block in an entry before it", p[at].label())
	case endsIn(old, `\`) != endsIn(last, `\`):
		return errorf(`replaces %s of the string, and only one of the two ends in \; end both alike, or delete all the continued lines in an entry before it`, p[at].label())
	case opens && endsIn(old, ":") && !endsIn(last, ":"):
		return errorf("replaces %s of the string, and would leave the lines beneath it behind; end the text with a colon too, or delete the whole block in an entry before it", p[at].label())
	}
	return nil
}

// checkDeletions refuses the deletion of a line that opens or closes a block, unless other rules keep the braces balanced.
func checkDeletions(rules []rule, hunks []hunk) *Error {
	depth := 0
	var removed []string
	for _, h := range hunks {
		if !h.Found {
			depth, removed = depth+depthChange(h.Added...)-depthChange(h.Removed...), append(removed, trimLines(h.Removed)...)
		}
	}
	for i, r := range rules {
		if depth != 0 && r.deletes && depthChange(r.trimmed...) != 0 && slices.ContainsFunc(r.trimmed, isBoundary) && slices.Contains(removed, r.trimmed[0]) {
			return &Error{Rule: i + 1, Reason: "deletes a line that opens or closes a block, and would leave the braces unbalanced; give the whole block as its text"}
		}
	}
	return nil
}

// isBoundary reports whether a line opens or closes a block, rather than only having a bracket in it.
func isBoundary(line string) bool {
	return endsIn(code(line), "{[") || closesBlock.MatchString(code(line))
}

func endsIn(text, marks string) bool {
	return text != "" && strings.Contains(marks, text[len(text)-1:])
}
