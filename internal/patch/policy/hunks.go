package policy

import (
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/patch"
)

// A hunk is the lines that an edit changes in the sample, with enough around them to be found only there.
type hunk struct {
	before, after []string
	// margin is the indentation of the first new line of a hunk that only adds, and otherwise -1.
	margin int
}

// replaceInContext pins an edit that CEL cannot evaluate, as what it comes to in the sample.
func (c *compiler) replaceInContext(p place, key string, d *patch.Directive) {
	before, _ := p.key(key).sample.Value.(string)
	after, _ := p.key(key).result.Value.(string)
	if p.underWildcard || before == "" || slices.Equal(linesOf(before), linesOf(after)) {
		c.refuse(d, "a policy holds this %s as a replacement of text with its context, so it must change a string that the object has, outside any wildcard", d.Word)
		return
	}
	h := hunkBetween(linesOf(before), linesOf(after))
	c.quoted = append(c.quoted, strings.Join(h.before, "\n"), strings.Join(h.after, "\n"))
	below := c.enterText(p, key, true)
	lines := run{spans: h.spans, replacement: func(_, _ expr) expr { return texts(h.after...) }}
	if len(h.after) == 0 {
		c.refuse(d, "it leaves nothing of the string by which a policy could know its own result")
		return
	}
	c.requireOf(linesSlot, below, lines.isGone, "the lines of "+below.name+" that the patch changes, or places text by, are gone")
	c.requireOf(linesSlot, below, lines.isAmbiguous, "the lines of "+below.name+" that the patch changes are there more than once")
	s := lines.slot(linesSlot, below)
	// Any other text of the owner's makes the pin lapse, so none is lost from sight.
	s.overrides = false
	c.slots = append(c.slots, s)
}

func indentation(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

func hunkBetween(before, after []string) hunk {
	shorter, head, tail := min(len(before), len(after)), 0, 0
	for head < shorter && before[head] == after[head] {
		head++
	}
	for head+tail < shorter && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	h := hunk{margin: -1}
	switch {
	case head+tail == len(before) && head > 0:
		h.margin = indentation(after[head])
	case head+tail == shorter:
		tail = max(tail-1, 0)
	}
	// The context reaches up to the line that opens the block, so that the same text in another block is not taken for it.
	if changed := indentation(slices.Concat(before[head:], after[head:])[0]); head+tail == shorter {
		head = max(head-1, 0)
	} else if changed > 0 && head > 0 && indentation(before[head-1]) < changed {
		head--
	}
	isUnique := func(all, run []string) bool {
		return len(startsOf(all, run, func(a, b string) bool { return a == b })) == 1
	}
	for {
		h.before, h.after = before[head:len(before)-tail], after[head:len(after)-tail]
		switch {
		case head+tail == 0, isUnique(before, h.before) && isUnique(after, h.after):
			return h
		case head > 0:
			head--
		default:
			tail, h.margin = tail-1, -1
		}
	}
}

// spans looks for the longer version first, since it may contain the shorter.
func (h hunk) spans(all expr) expr {
	first := spansAt(copiesOf(all, h.after, asItIs), len(h.after))
	second := spansAt(copiesOf(all, h.before, asItIs), len(h.before))
	if h.margin >= 0 {
		// New lines must not cut off the rest of a block that has grown.
		second = second.filter("span", func(span expr) expr {
			return or(span.at(1).is(all.size()), not(number(h.margin).below(marginOf(all.index(span.at(1))).size())))
		})
	}
	if len(h.after) < len(h.before) {
		first, second = second, first
	}
	return let("longer", first, func(longer expr) expr { return choose(longer.isEmpty(), second, longer) })
}
