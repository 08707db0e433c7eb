package policy

import (
	"regexp/syntax"
	"strings"

	"kpatch.io/kpatch/internal/patch"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/patch/textedit"
)

func (c *compiler) regex(p place, key string, d *patch.Directive, r textedit.Replacer) {
	once, _ := r.Replace("x")
	if twice, _ := r.Replace(once); twice != once || !expand.IsIdempotent(c.Input.Input, c.result) {
		c.refuse(d, "$regex is not stable on its own result, and a policy sees that on every write")
		return
	}
	if sample, _ := p.key(key).sample.Value.(string); len(linesOf(sample)) > 1 {
		c.replaceInContext(p, key, d)
		return
	}
	replace := replacer(r)
	if replace == nil || p.name == "binaryData" {
		c.refuse(d, "CEL cannot replace by groups, so $regex must be plain text, start with ^ or end with $, and its replacement must name no group")
		return
	}
	value := func(x expr) expr { return x.get(valueKey).get(key) }
	s := fieldSlot(p, key)
	s.needsWrite = func(x expr) expr { return and(x.get(valueKey).has(key), replace(value(x)).isNot(value(x))) }
	s.write = func(x expr) expr { return add(pathTo(x, key), replace(value(x))) }
	c.slots = append(c.slots, s)
	c.require(p.all.exists("x", func(x expr) expr {
		return and(x.get(valueKey).has(key), let("once", replace(value(x)), func(once expr) expr { return replace(once).isNot(once) }))
	}), "$regex is not stable on its own result for "+p.key(key).name)
}

// replacer returns $regex in CEL, or nil. CEL can find the text of a match, but not its position or its groups.
func replacer(r textedit.Replacer) func(expr) expr {
	parsed, err := syntax.Parse(r.Expression.String(), syntax.Perl)
	if err != nil || strings.Contains(strings.ReplaceAll(r.Replacement, "$$", ""), "$") {
		return nil
	}
	source, replacement := text(r.Expression.String()), text(strings.ReplaceAll(r.Replacement, "$$", "$"))
	parts := []*syntax.Regexp{parsed}
	if parsed.Op == syntax.OpConcat {
		parts = parsed.Sub
	}
	ifMatches := func(replace func(s, length expr) expr) func(expr) expr {
		return func(s expr) expr {
			return choose(s.call("matches", source), replace(s, s.call("find", source).size()), s)
		}
	}
	switch {
	case parsed.Op == syntax.OpLiteral && parsed.Flags&syntax.FoldCase == 0:
		return func(s expr) expr { return s.call("replace", text(string(parsed.Rune)), replacement) }
	case parts[0].Op == syntax.OpBeginText:
		return ifMatches(func(s, length expr) expr { return sum(replacement, s.call("substring", length)) })
	case parts[len(parts)-1].Op == syntax.OpEndText:
		return ifMatches(func(s, length expr) expr { return sum(s.call("substring", "0", s.size().minus(length)), replacement) })
	}
	return nil
}
