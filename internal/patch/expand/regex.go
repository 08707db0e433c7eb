package expand

import (
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch"
	"kpatch.io/kpatch/internal/patch/textedit"
)

const (
	secretData       = "data"
	secretStringData = "stringData"
	binaryData       = "binaryData"
)

// replaceMatches evaluates $regex.
func (e *evaluator) replaceMatches(at place, regex patch.Regex, argument patch.Node) fields.Cell {
	text, isText := at.base.Value.(string)
	if !isText && at.base.Value != nil {
		return e.fail(at, "$regex works on a string, and the object has something else here; give the value itself")
	}
	if at.inBase64 {
		decoded, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			// No cluster stores such a value, but a manifest under render may have one.
			return e.fail(at, "is not base64, so $regex cannot read it; set the whole value instead")
		}
		text = string(decoded)
	}
	edited, err := regex.Replace(text)
	switch {
	case err != nil:
		return e.fail(at, "%w", err)
	case !isText || edited == text:
		if !isText || !regex.Expression.MatchString(text) {
			e.noMatch(at, "$regex matches nothing, so it changes nothing"+textedit.Nearest(regex.Expression, text, at.secret))
		}
		return at.unchanged()
	case strings.Contains(strings.TrimRight(text, "\r\n"), "\n") && utf8.ValidString(text):
		// Others may edit the other lines.
		return e.editText(at, textedit.Directive{Format: textedit.Regex, Patch: argument.Data()}, argument)
	case at.inBase64:
		edited = base64.StdEncoding.EncodeToString([]byte(edited))
	}
	return fields.Holding(edited)
}
