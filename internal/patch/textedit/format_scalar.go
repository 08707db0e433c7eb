package textedit

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/yamldoc"
)

// scalar spells a single value as its patch does, or else so that readers of YAML 1.1 and 1.2 agree on it.
func (f formatter) scalar(v any, model *node, g *guide, inFlow bool) string {
	if text, isExact := exactText(v); isExact && f.exact[text] {
		return text
	}
	if g != nil {
		if text, found := g.spellings[fields.JSON(v)]; found && (!f.isJSON || json.Valid([]byte(text))) {
			return text
		}
	}
	switch v := v.(type) {
	case string:
		return f.quotedOrPlain(v, model, inFlow)
	case float64:
		return floatText(v)
	}
	return fields.JSON(v)
}

// floatText always has a point, since YAML 1.1 takes a number with an exponent and no point for a string.
func floatText(number float64) string {
	digits := strconv.FormatFloat(number, 'f', -1, 64)
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	return digits
}

// quotedOrPlain spells a string on one line, in the quotes that its model has by choice.
func (f formatter) quotedOrPlain(text string, model *node, inFlow bool) string {
	var style yaml.Style
	if model != nil {
		style = model.style & (yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle)
	}
	if f.isJSON {
		return f.doubleQuoted(text)
	}
	if canBePlain(text, inFlow) && (style == 0 || !canBePlain(model.value, inFlow)) {
		return text
	}
	if style == yaml.SingleQuotedStyle && isPrintable(text) {
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return f.doubleQuoted(text)
}

func (f formatter) doubleQuoted(text string) string {
	if !f.isJSON {
		// Each escape that Go writes means the same in YAML.
		return strconv.Quote(text)
	}
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	// A string always encodes.
	_ = encoder.Encode(text)
	return strings.TrimSuffix(quoted.String(), "\n")
}

// typedInYAML11 matches what some reader of YAML 1.1 takes for a number, a date, a merge or a default value, and the library would leave plain.
var typedInYAML11 = regexp.MustCompile(`^(?:[-+]?(?:[\d_:]*\.?[\d_]*(?:[eE][-+]?\d+)?|0[xob][\da-fA-F_]+)|\d{4}-\d\d?-\d\d?(?:[Tt ].*)?|<<|=)$`)

// nameLike matches most keys, names and images. Asking the library about each would take longer than the rest of an edit.
var nameLike = regexp.MustCompile(`^[A-Za-z](?:[\w./:-]*\w)?$`)

// canBePlain reports whether a value is a string that needs no quotes.
func canBePlain(v any, inFlow bool) bool {
	text, _ := v.(string)
	if !isPrintable(text) || typedInYAML11.MatchString(text) || inFlow && strings.ContainsAny(text, ",[]{}:?") {
		return false
	}
	if _, isBoolean := yamldoc.Boolean(text); nameLike.MatchString(text) && !isBoolean && !strings.EqualFold(text, "null") {
		return true
	}
	spelt, err := yaml.Marshal(text)
	return err == nil && string(spelt) == text+"\n"
}

// fitsBlock reports whether a string can be a block scalar whose first line shows its indentation.
func fitsBlock(text string) bool {
	first := strings.TrimLeft(text, "\n")
	return first != "" && marginOf(first) == "" && !strings.ContainsFunc(text, needsEscapeInBlock)
}

// needsEscapeInBlock reports whether YAML forbids a character, or would take it for a line break or a byte order mark.
// Invisible ones such as a no-break space pass, since one of them must not turn a whole block into a quoted line.
func needsEscapeInBlock(character rune) bool {
	if character == '\n' || character == '\t' {
		return false
	}
	return unicode.IsControl(character) || isBreak(character) || strings.ContainsRune(byteOrderMark+"\uFFFE\uFFFF", character)
}

func isPrintable(text string) bool {
	return !strings.ContainsFunc(text, func(character rune) bool { return !strconv.IsPrint(character) })
}
