package textedit

import "regexp"

// LineRule is one entry of $lines, for those who evaluate it elsewhere.
type LineRule struct {
	// Lines is the text as written, Outdented the same without its margin, and Trimmed what counts of it in comparing.
	Lines, Outdented, Trimmed []string
	Deletes                   bool
	// Anchor is the expression of after, or of before if Before is set.
	Anchor, Replaces, Within *regexp.Regexp
	Before                   bool
}

// LineRules returns the entries of a valid $lines, and nil for any other directive.
func (d Directive) LineRules() []LineRule {
	if d.Format != Lines {
		return nil
	}
	rules, err := readRules(d.Patch)
	if err != nil {
		return nil
	}
	all := make([]LineRule, len(rules))
	for i, r := range rules {
		all[i] = LineRule{r.lines, r.indented(""), r.trimmed, r.deletes, r.anchor, r.replaces, r.within, r.side == keyBefore}
	}
	return all
}

// ClosesBlock is the expression for a line, without its outer spaces, that ends a block.
func ClosesBlock() string { return closesBlock.String() }
