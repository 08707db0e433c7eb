package predicate

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/util/jsonpath"
)

var (
	pathBrackets = regexp.MustCompile(`\[(?:` + quotedText + `|\[[^\]]*\]|[^\]"'\[])*\]`)
	quotedKey    = regexp.MustCompile(`^\[(?:'([^']*)'|"([^"]*)")\]$`)
	keyBreakers  = regexp.MustCompile(`\\?([.,\[\]$@ ])`)
	// fieldOfEntries splits a template at its last bracket or wildcard, if only the names of fields follow that.
	fieldOfEntries = regexp.MustCompile(`(?s)^(.*(?:[^\\]\]|\.\*))(?:\.(?:[^.*\[\]\\]|\\.)+)+\}$`)
)

func parseKubectlPath(steps string) (path, error) {
	steps = strings.TrimPrefix(pathBrackets.ReplaceAllStringFunc(steps, unquoteKey), ".")
	if strings.ContainsAny(pathBrackets.ReplaceAllString(steps, ""), `{}!<>'"&|`) {
		return path{}, errors.New("expected one path, and = as the only comparison")
	}
	template := "{." + steps + "}"
	parsed, err := jsonpath.Parse("path", template)
	if err != nil {
		return path{}, err
	}
	p := path{text: template, values: kubectlSelector(template)}
	if parts := fieldOfEntries.FindStringSubmatch(template); parts != nil {
		p.entries = kubectlSelector(parts[1] + "}")
	}
	return p, checkPathNodes(parsed.Root)
}

// unquoteKey rewrites ['example.com/key'], which client-go would split at the dot.
func unquoteKey(bracket string) string {
	if key := quotedKey.FindStringSubmatch(bracket); key != nil {
		return "." + keyBreakers.ReplaceAllString(key[1]+key[2], `\$1`)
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

func kubectlSelector(template string) selector {
	return func(obj map[string]any) ([]any, error) {
		// A JSONPath keeps state while it runs, so each call has its own.
		finder := jsonpath.New("path").AllowMissingKeys(true)
		if err := finder.Parse(template); err != nil {
			return nil, err
		}
		found, err := finder.FindResults(obj)
		var values []any
		for _, value := range slices.Concat(found...) {
			values = append(values, value.Interface())
		}
		return values, err
	}
}
