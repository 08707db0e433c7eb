package fields

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
)

// groupReference matches what package regexp expands in a replacement: $$, $name and ${name}.
var groupReference = regexp.MustCompile(`\$(?:\$|([\pL\p{Nd}_]+)|\{([\pL\p{Nd}_]+)\})`)

// Rewrite is the argument of Regex.
type Rewrite struct {
	Expression  *regexp.Regexp
	Replacement string
}

// ReadRewrite checks the argument of Regex. Its errors repeat none of it, since the string may be a Secret's.
func ReadRewrite(argument any) (Rewrite, error) {
	var texts []string
	for _, part := range Holding(argument).Entries() {
		if text, isText := part.(string); isText {
			texts = append(texts, text)
		}
	}
	if len(texts) != 2 || len(Holding(argument).Entries()) != 2 {
		return Rewrite{}, errors.New(`$regex takes two strings, an expression and its replacement, as in {$regex: ['^old/', 'new/']}; put both in single quotes`)
	}
	expression, err := regexp.Compile(texts[0])
	if fault, isSyntax := errors.AsType[*syntax.Error](err); isSyntax {
		err = fmt.Errorf(`the expression of $regex is not valid: %s; write RE2, which has no lookaround, and put \ before a literal ( [ * + or ?`, fault.Code)
	}
	if err != nil {
		return Rewrite{}, err
	}
	// Package regexp would put nothing in the place of a group that does not exist.
	for _, match := range groupReference.FindAllStringSubmatch(texts[1], -1) {
		if group := match[1] + match[2]; group != "" && !hasGroup(expression, group) {
			return Rewrite{}, errors.New("the replacement of $regex names a group that the expression lacks; write ${1} where a letter, a digit or _ follows, and $$ for a dollar sign")
		}
	}
	return Rewrite{expression, texts[1]}, nil
}

func hasGroup(expression *regexp.Regexp, group string) bool {
	number, err := strconv.Atoi(group)
	isNumber := err == nil && (group == "0" || !strings.HasPrefix(group, "0"))
	return isNumber && number <= expression.NumSubexp() || expression.SubexpIndex(group) >= 0
}
