package predicate

import (
	"fmt"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// celConditionOf is the function behind condition('T'). Its name cannot be typed in an expression.
const celConditionOf = "@conditionOf"

// celConditionFunction declares condition('T'). It is a macro because a CEL function cannot see the object unless it is passed in.
func celConditionFunction() []cel.EnvOption {
	expand := func(build cel.MacroExprFactory, _ ast.Expr, args []ast.Expr) (ast.Expr, *cel.Error) {
		return build.NewCall(celConditionOf, build.NewIdent("self"), args[0]), nil
	}
	return []cel.EnvOption{
		cel.Macros(cel.GlobalMacro("condition", 1, expand)),
		cel.Function(celConditionOf, cel.Overload("condition_of", []*cel.Type{cel.DynType, cel.StringType},
			cel.MapType(cel.StringType, cel.StringType), cel.BinaryBinding(celCondition))),
	}
}

// celCondition gives empty strings for an absent condition, and the status Unknown for one from an earlier generation.
func celCondition(self, conditionType ref.Val) ref.Val {
	obj, _ := self.Value().(map[string]any)
	s := verdict.Subject{Object: &unstructured.Unstructured{Object: obj}}
	c := s.Status().Condition(fmt.Sprint(conditionType.Value()))
	if _, old := s.Behind(c.Fields); old {
		c = view.Condition{Status: "Unknown"}
	}
	return types.DefaultTypeAdapter.NativeToValue(map[string]string{"status": c.Status, "reason": c.Reason, "message": c.Message})
}
