package predicate

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/ext"
	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kinds/view"
)

// celCostLimit is what the API server allows one validation rule.
const celCostLimit = 1_000_000

// celMaps are empty maps when the object lacks them, so that has(status.x) is false and not an error.
var celMaps = []string{"metadata", "spec", "status", "data"}

// celFields are the other top-level fields with a name of their own. The rest are reached through self.
var celFields = []string{
	"apiVersion", "kind", "binaryData", "immutable", "rules", "subjects", "roleRef", "secrets", "imagePullSecrets",
	"webhooks", "subsets", "endpoints", "ports", "provisioner", "parameters",
}

// celEnvironment takes milliseconds to build, which a run with no expression does not pay.
var celEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	options := []cel.EnvOption{
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), cel.DefaultUTCTimeZone(true),
		ext.Strings(), ext.Lists(), ext.Sets(), ext.Encoders(), ext.Math(), ext.Bindings(), ext.TwoVarComprehensions(),
		celCompactFunction(),
	}
	for _, name := range slices.Concat(celMaps, celFields, []string{"self"}) {
		options = append(options, cel.Variable(name, cel.DynType))
	}
	return cel.NewEnv(append(options, celConditionFunction()...)...)
})

// Expression is compiled CEL. It is safe for concurrent use.
type Expression struct {
	program cel.Program
	// reads lists the fields that the expression names, to show their values.
	reads [][]string
	// variables are the top-level fields that it can name, beside celMaps.
	variables []string
}

// CompileRule compiles an expression about one kind, which as in Flux may name any top-level field of that kind.
func CompileRule(source string, result *cel.Type) (*Expression, error) {
	var others []string
	for {
		compiled, err := compile(source, result, others)
		name := undeclaredFieldIn(err)
		if name == "" || slices.Contains(others, name) {
			return compiled, err
		}
		others = append(others, name)
	}
}

// undeclaredField leaves out a name with a capital, which is more likely a word that lacks its quotes.
var undeclaredField = regexp.MustCompile(`^undeclared reference to '([a-z]\w*)'`)

// undeclaredFieldIn returns the name that an error of compile is about, if that may be a top-level field.
func undeclaredFieldIn(err error) string {
	issue, ok := errors.AsType[compileError](err)
	if !ok {
		return ""
	}
	if found := undeclaredField.FindStringSubmatch(issue.cause.Message); found != nil && !isMisspeltMap(found[1]) {
		return found[1]
	}
	// A field that is called type is first taken for CEL's own type of that name.
	if strings.Contains(issue.cause.Message, "type(type)") {
		return "type"
	}
	return ""
}

func isMisspeltMap(name string) bool {
	return slices.ContainsFunc([]string{"metadata", "spec", "status"}, func(known string) bool { return levenshtein.ComputeDistance(name, known) == 1 })
}

// compile checks an expression, which must give a value of the type result. Its errors say how to mend it.
// others names the top-level fields that it may use beside the usual ones.
func compile(source string, result *cel.Type, others []string) (*Expression, error) {
	if strings.TrimSpace(source) == "" {
		return nil, errors.New("the expression is empty; write one such as status.phase == 'Running'")
	}
	env, err := celEnvironment()
	if err != nil {
		return nil, err
	}
	for _, name := range others {
		if env, err = env.Extend(cel.Variable(name, cel.DynType)); err != nil {
			return nil, err
		}
	}
	checked, issues := env.Compile(source)
	if issues.Err() != nil {
		return nil, compileError{issues.Errors()[0]}
	}
	if got := checked.OutputType(); !got.IsAssignableType(result) {
		return nil, fmt.Errorf("the expression gives %s; write one that gives %s", got, result)
	}
	program, err := env.Program(checked, cel.CostLimit(celCostLimit))
	if err != nil {
		return nil, err
	}
	variables := slices.Concat(celFields, others)
	return &Expression{program: program, reads: fieldsRead(ast.NavigateAST(checked.NativeRep()), variables), variables: variables}, nil
}

// compileError is what cel-go has against an expression, with a remedy.
type compileError struct{ cause *cel.Error }

func (e compileError) Error() string {
	issue, remedy := e.cause, "write CEL, such as status.phase == 'Running'"
	message, _, _ := strings.Cut(issue.Message, " (in container")
	if strings.HasPrefix(message, "undeclared reference") {
		remedy = "start a field with metadata, spec, status or self, and put strings in quotes"
	}
	return fmt.Sprintf("%s, at %d:%d of the expression; %s", view.Clip(message), issue.Location.Line(), issue.Location.Column()+1, remedy)
}

// Evaluate returns the expression's value for an object. Unlike Holds, it takes a missing field for an error.
func (e *Expression) Evaluate(obj view.Map) (any, error) {
	variables := map[string]any{"self": map[string]any(obj)}
	for _, name := range celMaps {
		variables[name] = map[string]any(obj.Child(name))
	}
	for _, name := range e.variables {
		if obj.Has(name) {
			variables[name] = obj[name]
		}
	}
	result, _, err := e.program.Eval(variables)
	if err != nil {
		return nil, err
	}
	return result.Value(), nil
}

// Holds is false, with no error, for an expression that is absent or that needs a field which is not there yet.
func (e *Expression) Holds(obj view.Map) (bool, error) {
	holds, err := e.Test(obj)
	if errors.Is(err, ErrMissingField) {
		return false, nil
	}
	return holds, err
}

// ErrMissingField marks an expression that needs a field which is not there.
var ErrMissingField = errors.New("a field is not set")

// Test is Holds for a caller to which a missing field is not the same as false.
func (e *Expression) Test(obj view.Map) (bool, error) {
	if e == nil {
		return false, nil
	}
	result, err := e.Evaluate(obj)
	if err != nil && isMissingField(err) {
		return false, fmt.Errorf("%w (%w)", ErrMissingField, err)
	}
	if err != nil {
		return false, err
	}
	holds, ok := result.(bool)
	if !ok {
		return false, fmt.Errorf("the result is %s, not true or false", view.Show(result))
	}
	return holds, nil
}

// isMissingField goes by the text, because cel-go does not export the type of these errors.
func isMissingField(err error) bool {
	return slices.ContainsFunc([]string{"no such key", "no such attribute", "index out of bounds"}, func(prefix string) bool {
		return strings.HasPrefix(err.Error(), prefix)
	})
}

func parseCELTest(source string) (objectTest, error) {
	compiled, err := compile(source, cel.BoolType, nil)
	if err != nil {
		return nil, err
	}
	return func(obj *unstructured.Unstructured) Outcome {
		holds, err := compiled.Holds(obj.Object)
		if err != nil {
			return Outcome{Seen: view.Join("; ", "cannot be evaluated: "+err.Error(), compiled.Seen(obj.Object)), Unevaluable: true}
		}
		return Outcome{Holds: holds, Seen: compiled.Seen(obj.Object)}
	}, nil
}
