// Package values holds what ${name} stands for: values from files, flags and the environment, and the name of the context.
// It knows nothing of patches.
package values

import (
	"regexp"
	"strconv"
)

var decimalFraction = regexp.MustCompile(`^-?\d+\.\d+$`)

// A Value is a string, a number or a boolean.
type Value struct {
	// Name is what stands between ${ and }.
	Name string
	Data any
	// Spelling is the value as it goes into a text: 1.10 for the number 1.1. IsPlain is set if it was written without quotes.
	Spelling string
	IsPlain  bool
	// Origin says where the value was given, in words that follow "from".
	Origin string
	// File is empty unless the value is from a values file.
	File string
}

// Text returns a value that is a string, whatever it spells.
func Text(text string) Value { return Value{Data: text, Spelling: text} }

// AsText returns a value as the string that it spells.
func (v Value) AsText() Value {
	if _, isText := v.Data.(string); !isText {
		v.Data, v.IsPlain = v.Spelling, false
	}
	return v
}

// AsTyped returns a string as the number or boolean that it spells, but only if that is written back in the same way.
// So 3, 0.5 and true change, and 1.10, 007, 1e3 and yes stay text.
func (v Value) AsTyped() Value {
	text, _ := v.Data.(string)
	whole, _ := strconv.ParseInt(text, 10, 64)
	fraction, _ := strconv.ParseFloat(text, 64)
	switch {
	case text == "true" || text == "false":
		v.Data = text == "true"
	case text == strconv.FormatInt(whole, 10):
		v.Data = whole
	case text == strconv.FormatFloat(fraction, 'f', -1, 64) && decimalFraction.MatchString(text):
		v.Data = fraction
	default:
		return v
	}
	v.IsPlain = true
	return v
}

// String says what the value is and where it is from, and does not show it.
func (v Value) String() string {
	kind, other := "a number", ""
	switch v.Data.(type) {
	case string:
		kind = "text"
	case bool:
		kind = "a boolean"
	}
	switch {
	case v.Origin == setFlag && kind != "text":
		other = ", where " + setStringFlag + " gives text"
	case v.IsFromEnvironment():
		other = ", where " + setFlag + " can give a number"
	}
	return "${" + v.Name + "} is " + kind + " from " + v.Origin + other
}

// IsFromEnvironment reports whether the value is that of an environment variable.
func (v Value) IsFromEnvironment() bool { return v.Origin == environment }

// IsContext reports whether the value is the name of the context.
func (v Value) IsContext() bool { return v.Name == contextName }
