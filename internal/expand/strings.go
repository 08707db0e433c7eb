package expand

import (
	"encoding/base64"
	"errors"
	"strings"

	"kpatch.io/kpatch/internal/fields"
)

const (
	secretData       = "data"
	secretStringData = "stringData"
)

// editString evaluates a directive that works on the text of a string.
func (e *evaluator) editString(at place, word string, argument any) fields.Cell {
	text, isText := at.base.Value.(string)
	if !isText && at.base.Value != nil {
		return e.fail(at, "%s works on a string, and the object has something else here; give the value itself", word)
	}
	isEncoded := at.secret && !at.opened
	if isEncoded {
		// The server stores nothing but base64 here.
		decoded, _ := base64.StdEncoding.DecodeString(text)
		text = string(decoded)
	}
	edited, err := rewrite(text, argument)
	switch {
	case err != nil:
		return e.fail(at, "%w", err)
	case !isText || edited == text:
		return at.unchanged()
	case isEncoded:
		edited = base64.StdEncoding.EncodeToString([]byte(edited))
	}
	return fields.Holding(edited)
}

// rewrite is regexp's ReplaceAllString, but stops before a short patch makes a huge string.
func rewrite(text string, argument any) (string, error) {
	rule, err := fields.ReadRewrite(argument)
	if err != nil {
		return "", err
	}
	var edited []byte
	done, references := 0, strings.Count(rule.Replacement, "$")
	for _, match := range rule.Expression.FindAllStringSubmatchIndex(text, -1) {
		if len(edited) > maxObjectBytes || references*(match[1]-match[0]) > maxObjectBytes {
			return "", errors.New("$regex makes a string of more than 3 MiB; anchor the expression, so that it matches less often")
		}
		edited = rule.Expression.ExpandString(append(edited, text[done:match[0]]...), rule.Replacement, text, match)
		done = match[1]
	}
	return string(edited) + text[done:], nil
}
