package values

import (
	"errors"
	"regexp"
	"strings"
)

// validName matches words with dots between them.
var validName = regexp.MustCompile(`^[\pL\pN_-]+(\.[\pL\pN_-]+)*$`)

// A Part of a text is either a reference, which has a Name, or Literal text.
type Part struct{ Name, Literal string }

// Parse takes a text apart at its references. $${ stands for a literal ${, and any other $ for itself.
// Its errors quote nothing, since the text may be a Secret's.
func Parse(text string) ([]Part, error) {
	var parts []Part
	for {
		before, after, found := strings.Cut(text, "${")
		if literal, isEscaped := strings.CutSuffix(before, "$"); found && isEscaped {
			parts, text = append(parts, Part{Literal: literal + "${"}), after
			continue
		}
		if before != "" {
			parts = append(parts, Part{Literal: before})
		}
		if !found {
			return parts, nil
		}
		name, rest, isClosed := strings.Cut(after, "}")
		if !isClosed || !validName.MatchString(name) {
			return nil, errors.New("a reference is ${name}, with only letters, digits, _, - and dots in the name, and no default; write $${ for a literal ${")
		}
		parts, text = append(parts, Part{Name: name}), rest
	}
}
