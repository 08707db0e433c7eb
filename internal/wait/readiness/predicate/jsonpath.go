package predicate

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const (
	jsonPathExample = "write it like jsonpath={.status.phase}=Running, or use cel= for other comparisons"
	quotedText      = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`
)

var (
	pathQuotes = regexp.MustCompile(quotedText)
	pathMarks  = regexp.MustCompile(quotedText + `|[\[\]=]`)
	// standardOnly matches what kubectl's dialect lacks, and client-go might misread: && and ||, and a filter with no parentheses.
	standardOnly = regexp.MustCompile(`&&|\|\||\[\?[^(]`)
)

// A path is a parsed JSONPath, in either dialect.
type path struct {
	// text is how messages spell it.
	text   string
	values selector
	// entries selects the entries of a list or map of which the path takes one field each. It is nil for any other path.
	entries selector
}

type selector func(obj map[string]any) ([]any, error)

// parseJSONPathTest returns the test that every selected value matches, and the test that some value does.
func parseJSONPathTest(text string) (every, some objectTest, err error) {
	end, closed := endOfPath(text)
	if !closed {
		return nil, nil, errors.New("a bracket or quote is not closed; " + jsonPathExample)
	}
	parsed, err := parsePath(text[:end])
	if err != nil {
		return nil, nil, fmt.Errorf("%w; %s", err, jsonPathExample)
	}
	value, hasValue := strings.CutPrefix(text[end:], "=")
	want := strings.Trim(value, `'"`)
	if hasValue && (want == "" || strings.HasPrefix(value, "=")) {
		return nil, nil, errors.New("the path takes a single = and then a value; " + jsonPathExample)
	}
	test := pathTest{path: parsed, want: want}
	return test.holdsOfEvery, test.holdsOfSome, nil
}

// endOfPath finds the first = outside brackets, so that both filters and values may hold one.
func endOfPath(text string) (end int, closed bool) {
	depth := 0
	for _, mark := range pathMarks.FindAllStringIndex(text, -1) {
		switch c := text[mark[0]]; {
		case c == '[':
			depth++
		case c == ']':
			depth--
		case c == '=' && depth <= 0:
			return mark[0], true
		}
	}
	return len(text), depth <= 0
}

// parsePath reads a path as kubectl does, or else by RFC 9535, as Pulumi does. The braces, the $ and the first dot are optional.
func parsePath(text string) (path, error) {
	steps := strings.TrimSpace(text)
	if strings.HasPrefix(steps, "{") && strings.HasSuffix(steps, "}") {
		steps = strings.TrimSpace(steps[1 : len(steps)-1])
	}
	if steps = strings.TrimPrefix(steps, "$"); steps == "" || steps == "." {
		return path{}, errors.New("the path is empty")
	}
	if steps[0] != '.' && steps[0] != '[' {
		steps = "." + steps
	}
	if standardOnly.MatchString(pathQuotes.ReplaceAllString(steps, "''")) {
		return parseStandardPath(steps)
	}
	parsed, err := parseKubectlPath(steps)
	if err == nil {
		return parsed, nil
	}
	if standard, standardErr := parseStandardPath(steps); standardErr == nil {
		return standard, nil
	}
	return path{}, err
}
