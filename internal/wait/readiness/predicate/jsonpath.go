package predicate

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/util/jsonpath"
)

const (
	jsonPathExample = "write it like jsonpath={.status.phase}=Running, or use cel= for other comparisons"
	quotedText      = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`
	bracketedText   = `\[(?:` + quotedText + `|\[[^\]]*\]|[^\]"'\[])*\]`
)

var (
	// pathAndValue splits at the first = outside brackets, so that both filters and values may hold one.
	pathAndValue = regexp.MustCompile(`(?s)^((?:` + bracketedText + `|[^=\[])*)(=.*)?$`)
	pathBrackets = regexp.MustCompile(bracketedText)
	pathQuotes   = regexp.MustCompile(quotedText)
	quotedKey    = regexp.MustCompile(`^\[(?:'([^']*)'|"([^"]*)")\]$`)
	keyBreakers  = regexp.MustCompile(`\\?([.,\[\]$@ ])`)
)

// parseJSONPathTest returns the test that every selected value matches, and the test that some value does.
func parseJSONPathTest(text string) (every, some objectTest, err error) {
	parts := pathAndValue.FindStringSubmatch(text)
	if parts == nil {
		return nil, nil, errors.New("a bracket or quote is not closed; " + jsonPathExample)
	}
	path, err := parsePath(parts[1])
	if err != nil {
		return nil, nil, fmt.Errorf("%w; %s", err, jsonPathExample)
	}
	value, hasValue := strings.CutPrefix(parts[2], "=")
	want := strings.Trim(value, `'"`)
	if hasValue && (want == "" || strings.HasPrefix(value, "=")) {
		return nil, nil, errors.New("the path takes a single = and then a value; " + jsonPathExample)
	}
	test := pathTest{path: path, want: want}
	return test.holdsOfEvery, test.holdsOfSome, nil
}

// parsePath returns a template for client-go. As in kubectl, the braces and the first dot are optional.
func parsePath(text string) (string, error) {
	path := strings.TrimSpace(text)
	if strings.HasPrefix(path, "{") && strings.HasSuffix(path, "}") {
		path = strings.TrimSpace(path[1 : len(path)-1])
	}
	path = strings.TrimPrefix(pathBrackets.ReplaceAllStringFunc(strings.TrimPrefix(path, "$"), inKubectlDialect), ".")
	switch {
	case path == "":
		return "", errors.New("the path is empty")
	case strings.ContainsAny(pathBrackets.ReplaceAllString(path, ""), `{}!<>'"`):
		return "", errors.New("expected one path, and = as the only comparison")
	case strings.ContainsAny(pathQuotes.ReplaceAllString(path, ""), "&|"):
		return "", errors.New("a filter takes one comparison, with no && or ||")
	}
	template := "{." + path + "}"
	parsed, err := jsonpath.Parse("path", template)
	if err != nil {
		return "", err
	}
	return template, checkPathNodes(parsed.Root)
}

// inKubectlDialect rewrites the two brackets of RFC 9535, Pulumi's dialect, that client-go would refuse or misread.
func inKubectlDialect(bracket string) string {
	if key := quotedKey.FindStringSubmatch(bracket); key != nil {
		return "." + keyBreakers.ReplaceAllString(key[1]+key[2], `\$1`)
	}
	if strings.HasPrefix(bracket, "[?") && !strings.HasPrefix(bracket, "[?(") {
		return "[?(" + bracket[2:len(bracket)-1] + ")]"
	}
	return bracket
}

// checkPathNodes finds the mistakes that client-go reports only when a matching object turns up.
func checkPathNodes(node jsonpath.Node) error {
	switch node := node.(type) {
	case *jsonpath.ListNode:
		for _, child := range node.Nodes {
			if err := checkPathNodes(child); err != nil {
				return err
			}
		}
	case *jsonpath.IdentifierNode:
		return fmt.Errorf("%q is neither a field nor a quoted string", node.Name)
	case *jsonpath.FilterNode:
		if !slices.Contains([]string{"exists", "==", "!=", "<", "<=", ">", ">="}, node.Operator) {
			return fmt.Errorf("a filter compares with ==, !=, <, <=, > or >=, not %s", node.Operator)
		}
		return checkPathNodes(&jsonpath.ListNode{Nodes: []jsonpath.Node{node.Left, node.Right}})
	}
	return nil
}
