package policy

import (
	"errors"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"kpatch.io/kpatch/internal/patch/textedit"
)

// A substitution is $regex in CEL, which can find the text of a match, but neither its position nor its groups.
// The position follows from an anchor, or else from the text. The groups follow from cutting that text, one part of the expression after another.
type substitution struct {
	source         string
	atStart, atEnd bool
	// parts match one after another, and groups has the parts that a group spans: from one index up to another.
	parts  []*syntax.Regexp
	groups map[int][2]int
	// template is the replacement, which has texts at its even indexes and the numbers of groups at its odd ones.
	template []string
}

func newSubstitution(r textedit.Replacer) (*substitution, error) {
	parsed, err := syntax.Parse(r.Expression.String(), syntax.Perl)
	if err != nil {
		return nil, err
	}
	s := &substitution{source: r.Expression.String(), groups: map[int][2]int{}, template: templateOf(r)}
	s.atStart, s.atEnd = isAnchored(parsed, syntax.OpBeginText), isAnchored(parsed, syntax.OpEndText)
	if !s.atStart && !s.atEnd && (looksAround(parsed) || r.Expression.MatchString("")) {
		return nil, errors.New(`CEL cannot tell where a match is, so a $regex that has \b or an inner anchor, or that matches nothing too, must start with ^ or end with $`)
	}
	s.addParts(parsed)
	s.groups[0] = [2]int{0, len(s.parts)}
	for _, group := range s.usedGroups() {
		if _, isKnown := s.groups[group]; !isKnown || group > 0 && slices.ContainsFunc(s.parts, looksAround) {
			return nil, errors.New(`CEL has no groups, and a policy can work out only those outside any repetition or |, in a $regex with no \b or inner anchor`)
		}
	}
	return s, nil
}

// templateOf lets package regexp read the replacement, by expanding it for a match in which each group is its own number.
func templateOf(r textedit.Replacer) []string {
	// A patch is valid UTF-8, so it never has this byte.
	const edge = "\xff"
	var numbers string
	var match []int
	for group := range r.Expression.NumSubexp() + 1 {
		match = append(match, len(numbers))
		numbers += edge + strconv.Itoa(group) + edge
		match = append(match, len(numbers))
	}
	return strings.Split(string(r.Expression.ExpandString(nil, r.Replacement, numbers, match)), edge)
}

func (s *substitution) usedGroups() (groups []int) {
	for i := 1; i < len(s.template); i += 2 {
		group, _ := strconv.Atoi(s.template[i])
		groups = append(groups, group)
	}
	return groups
}

// isAnchored reports whether every match touches one end of the text.
func isAnchored(re *syntax.Regexp, end syntax.Op) bool {
	switch {
	case re.Op == syntax.OpAlternate:
		return !slices.ContainsFunc(re.Sub, func(one *syntax.Regexp) bool { return !isAnchored(one, end) })
	case re.Op == syntax.OpConcat && end == syntax.OpEndText:
		return isAnchored(re.Sub[len(re.Sub)-1], end)
	case re.Op == syntax.OpConcat, re.Op == syntax.OpCapture:
		return isAnchored(re.Sub[0], end)
	}
	return re.Op == end
}

// looksAround reports whether a match depends on the text beside it.
func looksAround(re *syntax.Regexp) bool {
	assertions := []syntax.Op{syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText, syntax.OpWordBoundary, syntax.OpNoWordBoundary}
	return slices.Contains(assertions, re.Op) || slices.ContainsFunc(re.Sub, looksAround)
}

func (s *substitution) addParts(re *syntax.Regexp) {
	start := len(s.parts)
	switch re.Op {
	case syntax.OpBeginText, syntax.OpEndText:
	case syntax.OpConcat, syntax.OpCapture:
		for _, part := range re.Sub {
			s.addParts(part)
		}
	default:
		s.parts = append(s.parts, re)
	}
	// An optional group that is left out is empty, as its part is.
	if re.Op == syntax.OpQuest {
		re = re.Sub[0]
	}
	if re.Op == syntax.OpCapture {
		s.groups[re.Cap] = [2]int{start, len(s.parts)}
	}
}

// resultsFor gives a list with the result for a string. It is empty if the matches differ, or if it is unclear where a group ends.
func (s *substitution) resultsFor(content expr) expr {
	return let("content", content, func(content expr) expr {
		return let("matches", content.call("findAll", text(s.source)), func(matches expr) expr {
			match := matches.at(0)
			return firstOf(s.cut(match, []expr{"0"}, func(replacement expr) expr {
				switch {
				case s.atStart:
					return sum(replacement, content.call("substring", match.size()))
				case s.atEnd:
					return sum(content.call("substring", "0", content.size().minus(match.size())), replacement)
				}
				return content.call("replace", match, replacement)
			}), branch{matches.isEmpty(), list(content)}, branch{matches.exists("other", match.isNot), emptyList})
		})
	})
}

// cut finds where the next part ends in a match, given where those before it start, until it has all groups that the replacement names.
// It gives a list of what then makes of the replacement.
func (s *substitution) cut(match expr, starts []expr, then func(replacement expr) expr) expr {
	i, groups := len(starts)-1, s.usedGroups()
	isOpen := func(group int) bool {
		return slices.ContainsFunc([]int{s.groups[group][0], s.groups[group][1]}, func(edge int) bool { return i < edge && edge < len(s.parts) })
	}
	if slices.ContainsFunc(groups, isOpen) {
		name := "start" + number(i+1)
		return s.endsOf(i, match, starts[i]).mapped(name, func(end expr) expr { return s.cut(match, append(slices.Clone(starts), end), then) }).firstOr(emptyList)
	}
	offset := func(part int) expr {
		if part == len(s.parts) {
			return match.size()
		}
		return starts[part]
	}
	pieces := []expr{text(s.template[0])}
	for n, group := range groups {
		pieces = append(pieces, match.call("substring", offset(s.groups[group][0]), offset(s.groups[group][1])), text(s.template[2*n+2]))
	}
	return list(then(sum(pieces...)))
}

// endsOf gives a list with the end of a part in a match, or none if that is unclear.
// Of the ends after which the later parts match, Go takes the one that the part prefers.
func (s *substitution) endsOf(i int, match, start expr) expr {
	part := s.parts[i]
	own, later := `^(?:`+part.String()+`)`, &syntax.Regexp{Op: syntax.OpConcat, Sub: s.parts[i+1:]}
	leavesRest := func(end expr) expr {
		return match.call("substring", end).call("matches", text(`^(?:`+later.String()+`)$`))
	}
	possible := sum(match, text(" ")).split("").indexes("end", func(end, _ expr) expr {
		return choose(end.below(start), no, and(match.call("substring", start, end).call("matches", text(own+`$`)), leavesRest(end)))
	})
	preferred := sum(start, match.call("substring", start).call("find", text(own)).size())
	return let("preferred", preferred, func(preferred expr) expr {
		return choose(leavesRest(preferred), list(preferred), let("ends", possible, func(ends expr) expr {
			switch {
			case !repeatsOneLength(part):
				return choose(ends.size().is("1"), ends, emptyList)
			case part.Flags&syntax.NonGreedy != 0:
				return list(ends.at(0))
			}
			return list(ends.last())
		}))
	})
}

// repeatsOneLength reports whether a part prefers its matches by their length alone.
func repeatsOneLength(re *syntax.Regexp) bool {
	return slices.Contains([]syntax.Op{syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat}, re.Op) &&
		slices.Contains([]syntax.Op{syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL}, re.Sub[0].Op)
}
