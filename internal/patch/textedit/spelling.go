package textedit

import (
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v3"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/yamldoc"
)

// A scalar goes into a text as the patch spelt it, since the program that reads the text may not read it as Kubernetes would.

// exactMark starts the string that stands for a number which a float64 cannot tell from others: 1.10, or an integer of 20 digits.
const exactMark = "!!float "

// Spelling is how a patch writes a scalar or a key that would otherwise be written in another way, such as 0644, 1.0 or the key 500.
type Spelling struct {
	// Keys leads through the maps of the patch. It takes no step for a list.
	Keys []string `json:"keys,omitempty"`
	// Text is empty if it is the last of Keys that is written without quotes.
	Text string `json:"text,omitempty"`
}

// Exact returns the value that stands for an unquoted scalar in the patch of a Directive.
func Exact(v any, text string) any {
	if number, isFloat := v.(float64); isFloat && text != floatText(number) {
		return exactMark + text
	}
	return v
}

// Inexact is the reverse of Exact.
func Inexact(v any) any {
	if text, isExact := exactText(v); isExact {
		return plainValue(text)
	}
	return v
}

func exactText(v any) (string, bool) {
	text, _ := v.(string)
	return strings.CutPrefix(text, exactMark)
}

// NeedsSpelling reports whether a key or scalar that a patch has without quotes would be written otherwise without a Spelling.
func NeedsSpelling(v any, text string) bool {
	if _, isString := v.(string); !isString {
		return text != fields.JSON(v)
	}
	_, isBoolean := yamldoc.Boolean(text)
	return isBoolean || strings.ContainsAny(text, "0123456789") && typedInYAML11.MatchString(text)
}

// plainValue reads a scalar that has no quotes.
func plainValue(text string) any {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	node.Tag = node.ShortTag()
	v, _ := yamldoc.DecodeScalar(node)
	return v
}

// guide returns all that the directive says of how to write its values.
func (d Directive) guide() *guide {
	root := guideOf(d.Patch)
	for _, spelling := range d.Spellings {
		g := root
		for _, key := range spelling.Keys {
			g = g.ensure(key)
		}
		if spelling.Text == "" {
			g.hasPlainKey = true
		} else {
			g.spellings[fields.JSON(plainValue(spelling.Text))] = spelling.Text
		}
	}
	return root
}

// exactNumbers lists the spellings of the patch's Exact numbers. The text is read with the same ones, so that the two compare.
func (d Directive) exactNumbers() map[string]bool {
	numbers := map[string]bool{}
	fields.Scalars(map[string]any{"": d.Patch}, "", func(_ string, v any) {
		if text, isExact := exactText(v); isExact {
			numbers[text] = true
		}
	})
	return numbers
}

// checkJSONNumbers refuses a number that could go into JSON only as other digits.
func (d Directive) checkJSONNumbers() error {
	for _, spelling := range d.Spellings {
		switch plainValue(spelling.Text).(type) {
		case int64, float64:
			if !json.Valid([]byte(spelling.Text)) {
				return &Error{Reason: "is JSON, which cannot spell a number of the patch; write it in plain decimal digits, or put it in quotes if it is text", Evidence: spelling.Text}
			}
		}
	}
	return nil
}
