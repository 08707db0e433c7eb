package predicate

import (
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"kpatch.io/kpatch/internal/kinds/view"
)

// Seen gives the values of the fields that the expression names.
func (e *Expression) Seen(obj view.Map) string {
	values := make([]string, len(e.reads))
	for i, path := range e.reads {
		values[i] = strings.Join(path, ".") + " is " + showField(obj, path)
	}
	return strings.Join(values, ", ")
}

func showField(obj view.Map, path []string) string {
	last := len(path) - 1
	if !obj.Has(path...) {
		return "not set"
	}
	if path[last] == "conditions" {
		return "[" + view.ListConditions(obj.Child(path[:last]...).Conditions()) + "]"
	}
	return view.Show(obj.Value(path...))
}

// fieldsRead returns the distinct paths from the top of the object that appear in an expression.
func fieldsRead(root ast.NavigableExpr, variables []string) [][]string {
	var paths [][]string
	for _, variable := range ast.MatchDescendants(root, ast.KindMatcher(ast.IdentKind)) {
		path := pathFrom(variable, variables)
		if len(path) > 0 && !slices.ContainsFunc(paths, func(known []string) bool { return slices.Equal(known, path) }) {
			paths = append(paths, path)
		}
	}
	return paths
}

func pathFrom(variable ast.NavigableExpr, variables []string) []string {
	var path []string
	switch name := variable.AsIdent(); {
	case slices.Contains(celMaps, name) || slices.Contains(variables, name):
		path = []string{name}
	case name != "self":
		return nil
	}
	for step, ok := variable.Parent(); ok; step, ok = step.Parent() {
		if step.Kind() == ast.CallKind && step.AsCall().FunctionName() == celConditionOf {
			return []string{"status", "conditions"}
		}
		key := keySelected(step)
		if key == "" {
			break
		}
		path = append(path, key)
	}
	return path
}

// keySelected returns the b of a.b, a.?b or a['b'], and "" for any other step.
func keySelected(step ast.Expr) string {
	if step.Kind() == ast.SelectKind {
		return step.AsSelect().FieldName()
	}
	selectors := []string{operators.OptSelect, operators.Index, operators.OptIndex}
	if step.Kind() != ast.CallKind || !slices.Contains(selectors, step.AsCall().FunctionName()) {
		return ""
	}
	key, _ := step.AsCall().Args()[1].AsLiteral().(types.String)
	return string(key)
}
