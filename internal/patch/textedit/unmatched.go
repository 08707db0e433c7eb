package textedit

import (
	"fmt"
	"regexp"

	"kpatch.io/kpatch/internal/kube/fields"
)

// Unmatched describes each entry of $lines that finds no line to replace or delete in a string.
func (d Directive) Unmatched(live fields.Cell) []string {
	text, err := d.open(live)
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
			remarks = append(remarks, fmt.Sprintf("entry %d of $lines finds no such text to delete%s", i+1, Nearest(regexp.MustCompile(regexp.QuoteMeta(r.block[0])), text, d.Secret)))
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
