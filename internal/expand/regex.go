package expand

import (
	"encoding/base64"
	"errors"
	"strings"

	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/patch"
)

const (
	secretData       = "data"
	secretStringData = "stringData"
	binaryData       = "binaryData"
)

// isBase64 reports whether the object stores the string here encoded, as in a Secret's data and a ConfigMap's binaryData.
func (p place) isBase64() bool {
	return !p.opened && (p.secret || strings.HasPrefix(p.field, binaryData+"."))
}

// replaceMatches evaluates $regex.
func (e *evaluator) replaceMatches(at place, regex patch.Regex) fields.Cell {
	text, isText := at.base.Value.(string)
	if !isText && at.base.Value != nil {
		return e.fail(at, "$regex works on a string, and the object has something else here; give the value itself")
	}
	if at.isBase64() {
		decoded, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			// No cluster stores such a value, but a manifest under render may have one.
			return e.fail(at, "is not base64, so $regex cannot read it; set the whole value instead")
		}
		text = string(decoded)
	}
	edited, err := rewrite(text, regex)
	switch {
	case err != nil:
		return e.fail(at, "%w", err)
	case !isText || edited == text:
		return at.unchanged()
	case at.isBase64():
		edited = base64.StdEncoding.EncodeToString([]byte(edited))
	}
	return fields.Holding(edited)
}

// rewrite is regexp's ReplaceAllString, but stops before a short patch makes a huge string.
func rewrite(text string, rule patch.Regex) (string, error) {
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
