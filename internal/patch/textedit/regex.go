package textedit

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"sync"

	"kpatch.io/kpatch/internal/kube/fields"
)

// compiledOnUse is for an expression with Unicode's letters in it, which would otherwise slow the start of every run.
func compiledOnUse(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// groupReference matches what package regexp expands in a replacement: $$, $name and ${name}.
var groupReference = compiledOnUse(`\$(?:\$|([\pL\p{Nd}_]+)|\{([\pL\p{Nd}_]+)\})`)

// maxReplacedBytes is the API server's limit for a request.
const maxReplacedBytes = 3 << 20

// Replacer is the argument of $regex.
type Replacer struct {
	Expression  *regexp.Regexp
	Replacement string
}

// ReadReplacer repeats none of its argument in an error, since the string may be a Secret's.
func ReadReplacer(patch any) (Replacer, error) {
	argument := fields.Holding(patch).Entries()
	var texts []string
	for _, part := range argument {
		if text, isText := part.(string); isText {
			texts = append(texts, text)
		}
	}
	if len(texts) != 2 || len(argument) != 2 {
		return Replacer{}, errors.New(`$regex takes two strings, an expression and its replacement, as in {$regex: ['^old/', 'new/']}; put both in single quotes`)
	}
	expression, err := regexp.Compile(texts[0])
	if fault, isSyntax := errors.AsType[*syntax.Error](err); isSyntax {
		err = fmt.Errorf(`the expression of $regex is not valid: %s; write RE2, which has no lookaround, and put \ before a literal ( [ * + or ?`, fault.Code)
	}
	if err != nil {
		return Replacer{}, err
	}
	// Package regexp would put nothing in the place of a group that does not exist.
	for _, match := range groupReference().FindAllStringSubmatch(texts[1], -1) {
		if group := match[1] + match[2]; group != "" && !hasGroup(expression, group) {
			return Replacer{}, errors.New("the replacement of $regex names a group that the expression lacks; write ${1} where a letter, a digit or _ follows, and $$ for a dollar sign")
		}
	}
	return Replacer{expression, texts[1]}, nil
}

func hasGroup(expression *regexp.Regexp, group string) bool {
	number, err := strconv.Atoi(group)
	isNumber := err == nil && (group == "0" || !strings.HasPrefix(group, "0"))
	return isNumber && number <= expression.NumSubexp() || expression.SubexpIndex(group) >= 0
}

// Replace is regexp's ReplaceAllString, but stops before a short patch makes a huge string.
func (r Replacer) Replace(text string) (string, error) {
	var edited []byte
	done, references := 0, strings.Count(r.Replacement, "$")
	for _, match := range r.Expression.FindAllStringSubmatchIndex(text, -1) {
		if len(edited) > maxReplacedBytes || references*(match[1]-match[0]) > maxReplacedBytes {
			return "", errors.New("$regex makes a string of more than 3 MiB; anchor the expression, so that it matches less often")
		}
		edited = r.Expression.ExpandString(append(edited, text[done:match[0]]...), r.Replacement, text, match)
		done = match[1]
	}
	return string(edited) + text[done:], nil
}

// replaced returns a text with a $regex carried out.
func (d Directive) replaced(text string) (string, error) {
	replacer, err := ReadReplacer(d.Patch)
	if err != nil {
		return "", err
	}
	return replacer.Replace(text)
}

// editMatches returns the splices that put a $regex in a text, and the hunks that describe them.
func editMatches(directive Directive, text string) ([]splice, []hunk, error) {
	edited, err := directive.replaced(text)
	if err != nil || edited == text {
		return nil, nil, err
	}
	return differences(text, edited), hunksBetween(text, edited, nil), nil
}

// matchesHold takes the edit out of a text, and reports whether the $regex leads back to that text.
// Applying it to the text as it is would not do, since one that adds a prefix always changes something.
func matchesHold(edit *Edit, text string) bool {
	without, kept := undoLines(edit, text, false)
	again, err := edit.replaced(without)
	wasUndone, isRedone := without != text, again != without
	return err == nil && len(kept) == 0 && wasUndone == isRedone && sameLines(again, text)
}
