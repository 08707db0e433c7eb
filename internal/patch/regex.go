package patch

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"

	"kpatch.io/kpatch/internal/fields"
)

// groupReference matches what package regexp expands in a replacement: $$, $name and ${name}.
var groupReference = regexp.MustCompile(`\$(?:\$|([\pL\p{Nd}_]+)|\{([\pL\p{Nd}_]+)\})`)

// Regex replaces every match in a string.
type Regex struct {
	Expression  *regexp.Regexp
	Replacement string
}

func readRegex(d *Directive) any {
	regex, err := compileRegex(fields.Holding(d.Argument.Data()).Entries())
	if err != nil {
		return Invalid{err}
	}
	steer(Children(d.Argument)[0])
	return regex
}

// compileRegex repeats none of its argument in an error, since the string may be a Secret's.
func compileRegex(argument []any) (Regex, error) {
	var texts []string
	for _, part := range argument {
		if text, isText := part.(string); isText {
			texts = append(texts, text)
		}
	}
	if len(texts) != 2 || len(argument) != 2 {
		return Regex{}, errors.New(`$regex takes two strings, an expression and its replacement, as in {$regex: ['^old/', 'new/']}; put both in single quotes`)
	}
	expression, err := regexp.Compile(texts[0])
	if fault, isSyntax := errors.AsType[*syntax.Error](err); isSyntax {
		err = fmt.Errorf(`the expression of $regex is not valid: %s; write RE2, which has no lookaround, and put \ before a literal ( [ * + or ?`, fault.Code)
	}
	if err != nil {
		return Regex{}, err
	}
	// Package regexp would put nothing in the place of a group that does not exist.
	for _, match := range groupReference.FindAllStringSubmatch(texts[1], -1) {
		if group := match[1] + match[2]; group != "" && !hasGroup(expression, group) {
			return Regex{}, errors.New("the replacement of $regex names a group that the expression lacks; write ${1} where a letter, a digit or _ follows, and $$ for a dollar sign")
		}
	}
	return Regex{expression, texts[1]}, nil
}

func hasGroup(expression *regexp.Regexp, group string) bool {
	number, err := strconv.Atoi(group)
	isNumber := err == nil && (group == "0" || !strings.HasPrefix(group, "0"))
	return isNumber && number <= expression.NumSubexp() || expression.SubexpIndex(group) >= 0
}
