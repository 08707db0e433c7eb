package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/patch"
	"kpatch.io/kpatch/internal/patch/textedit"
)

func (c *compiler) editText(p place, key string, d *patch.Directive, edit textedit.Directive) {
	if p.name == "binaryData" {
		c.refuse(d, "a policy cannot decode binaryData")
		return
	}
	rules := edit.LineRules()
	if !canEvaluate(rules) {
		c.replaceInContext(p, key, d)
		return
	}
	if content, creates := seedText(edit); creates {
		c.slots = append(c.slots, createSlot(holderSlot, p, key, content))
	}
	below := c.enterText(p, key, slices.ContainsFunc(rules, func(r textedit.LineRule) bool { return r.Anchor != nil }))
	for _, rule := range rules {
		c.slots = append(c.slots, c.lineRun(below, lineRule{rule}).slot(linesSlot, below))
	}
}

func (c *compiler) enterText(p place, key string, isNeeded bool) place {
	below := c.enter(p, key, "")
	below.inAtomic = true
	if isNeeded && !p.underWildcard {
		c.require(below.all.isEmpty(), below.name+" is gone")
	}
	c.require(below.all.exists("x", func(x expr) expr { return x.get(valueKey).call("contains", text("\r")) }), below.name+" has carriage returns")
	return below
}

// canEvaluate reports whether CEL can follow some rules by itself: none needs to know of blocks, or of another rule.
func canEvaluate(rules []textedit.LineRule) bool {
	for i, r := range rules {
		dependsOn := func(other textedit.LineRule) bool {
			return r.Anchor != nil && other.Anchor != nil && r.Anchor.String() == other.Anchor.String() && r.Before == other.Before ||
				matchesAny(r.Anchor, other.Lines) || matchesAny(r.Replaces, other.Lines) || slices.Equal(r.Trimmed, other.Trimmed)
		}
		if r.Within != nil || r.Anchor != nil && r.Replaces != nil || len(r.Lines) != len(r.Trimmed) ||
			slices.ContainsFunc(slices.Concat(rules[:i], rules[i+1:]), dependsOn) {
			return false
		}
	}
	return len(rules) > 0
}

func matchesAny(expression *regexp.Regexp, lines []string) bool {
	return expression != nil && slices.ContainsFunc(lines, expression.MatchString)
}

// seedText returns what an edit makes of an absent string.
func seedText(edit textedit.Directive) (any, bool) {
	var lines []string
	for _, r := range edit.LineRules() {
		if r.Anchor != nil || r.Within != nil {
			return nil, false
		}
		if !r.Deletes {
			lines = append(lines, r.Lines...)
		}
	}
	return strings.Join(lines, "\n") + "\n", len(lines) > 0
}

type lineRule struct{ textedit.LineRule }

func (c *compiler) lineRun(p place, r lineRule) run {
	lines := run{spans: r.copies, insertion: always(r.Lines...), position: atEnd}
	switch sample, _ := p.sample.Value.(string); {
	case r.Deletes:
		lines = run{spans: r.copies, replacement: nothing}
		c.requireOf(linesSlot, p, lines.isAmbiguous, fmt.Sprintf("%s has the line %q more than once", p.name, r.Trimmed[0]))
	case r.Anchor != nil:
		lines = run{spans: r.besideAnchor, insertion: r.indentedForAnchor, position: r.positionByAnchor}
		c.requireOf(linesSlot, p, func(all expr) expr { return r.anchors(all).isEmpty() }, fmt.Sprintf("the line of %s that matches %s is gone", p.name, r.Anchor))
		c.requireOf(linesSlot, p, func(all expr) expr { return r.anchors(all).size().isNot("1") }, fmt.Sprintf("several lines of %s match %s", p.name, r.Anchor))
	case r.Replaces != nil:
		lines.spans, lines.replacement = r.replaced, r.inPlaceOf
		c.requireOf(linesSlot, p, r.isUnclear, fmt.Sprintf("several lines of %s match %s, or one that opens a block or is continued", p.name, r.Replaces))
		if matchesAny(r.Replaces, linesOf(sample)) {
			c.requireOf(linesSlot, p, lines.isGone, fmt.Sprintf("the line of %s that matches %s is gone", p.name, r.Replaces))
		}
	}
	return lines
}

func trimmed(line expr) expr { return line.call("trim") }

func marginOf(line expr) expr { return line.call("find", text(`^[ \t]*`)) }

func (r lineRule) copies(all expr) expr {
	return spansAt(copiesOf(all, r.Trimmed, trimmed), len(r.Trimmed))
}

// matching lists the lines that an expression matches, with or without the spaces at their end.
func matching(all expr, expression *regexp.Regexp) expr {
	return all.indexes("i", func(_, line expr) expr {
		source := text(expression.String())
		return or(line.call("matches", source), line.call("find", text(`^.*[^ \t]`)).call("matches", source))
	})
}

// outside drops the indexes that lie in a copy of the rule's own text.
func (r lineRule) outside(all, indexes expr) expr {
	return indexes.filter("n", func(n expr) expr {
		return not(r.copies(all).exists("span", func(span expr) expr { return and(not(n.below(span.at(0))), n.below(span.at(1))) }))
	})
}

func (r lineRule) indented(margin expr) expr {
	return let("margin", margin, func(margin expr) expr {
		return texts(r.Outdented...).mapped("line", func(line expr) expr { return choose(line.is(text("")), line, sum(margin, line)) })
	})
}

func (r lineRule) replaced(all expr) expr {
	return let("others", r.outside(all, matching(all, r.Replaces)), func(others expr) expr {
		return choose(others.isEmpty(), r.copies(all), spansAt(others, 1))
	})
}

func (r lineRule) inPlaceOf(all, span expr) expr {
	content := all.slice(span.at(0), span.at(1))
	return choose(content.mapped("one", trimmed).is(texts(r.Trimmed...)), content, r.indented(marginOf(all.index(span.at(0)))))
}

func (r lineRule) isUnclear(all expr) expr {
	own := strings.Join(r.Trimmed, "\n")
	count := func(line expr, brace string) expr { return line.split(brace).size() }
	return r.outside(all, matching(all, r.Replaces)).exists("other", func(other expr) expr {
		line := all.index(other)
		return or(number(1).below(matching(all, r.Replaces).size()), line.call("endsWith", text(`\`)),
			count(line, "{").minus(count(line, "}")).isNot(number(strings.Count(own, "{")-strings.Count(own, "}"))))
	})
}

// anchors lists the lines that the text is placed by. An anchor may match the very text that it places.
func (r lineRule) anchors(all expr) expr {
	return let("matches", matching(all, r.Anchor), func(matches expr) expr {
		return choose(matches.size().below("2"), matches, r.outside(all, matches))
	})
}

// neighbour gives a list with the index of the nearest line on the rule's side of the anchor that is not blank, if there is one.
func (r lineRule) neighbour(all, anchor expr) expr {
	visible := all.indexes("i", func(i, line expr) expr {
		return and(choose(boolean(r.Before), i.below(anchor), anchor.below(i)), trimmed(line).isNot(text("")))
	})
	if r.Before {
		return let("visible", visible, func(visible expr) expr { return visible.slice(visible.size().minus("1"), visible.size()) })
	}
	return visible.slice("0", "1")
}

// besideAnchor finds the text where it belongs. With no anchor it finds any copy, so that a pin which lapses can take it out.
func (r lineRule) besideAnchor(all expr) expr {
	return let("anchors", r.anchors(all), func(anchors expr) expr {
		return choose(anchors.size().isNot("1"), r.copies(all), r.copies(all).filter("span", func(span expr) expr {
			return choose(boolean(r.Before), span.at(1).minus("1"), span.at(0)).in(r.neighbour(all, anchors.at(0)))
		}))
	})
}

func (r lineRule) positionByAnchor(all expr) expr {
	return sum(r.anchors(all).at(0), choose(boolean(r.Before), "0", "1"))
}

// indentedForAnchor takes the anchor's margin or, on the side where it opens or closes a block, that of the block.
func (r lineRule) indentedForAnchor(all expr) expr {
	return r.indented(let("anchor", r.anchors(all).at(0), func(anchor expr) expr {
		own := marginOf(all.index(anchor))
		facesBlock := or(boolean(!r.Before), trimmed(all.index(anchor)).call("matches", text(textedit.ClosesBlock())))
		return r.neighbour(all, anchor).mapped("n", func(n expr) expr { return marginOf(all.index(n)) }).
			filter("inner", func(inner expr) expr { return and(own.size().below(inner.size()), facesBlock) }).firstOr(own)
	}))
}
