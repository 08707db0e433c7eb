package expand

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamldoc"
)

var listSubscript = regexp.MustCompile(`\[[^\]]*\]`)

// explain gives each error a class, and the line of the patch.
func (in Input) explain(err error) error {
	var errs []error
	for _, one := range problem.Split(err) {
		if fault, isFault := errors.AsType[*Fault](one); isFault {
			one = problem.At(fault.At, fault.Class, "%w", fault)
		} else if problem.PositionOf(one).File == "" {
			one = in.explainSchema(one)
		}
		errs = append(errs, one)
	}
	return errors.Join(errs...)
}

func (in Input) explainSchema(err error) error {
	if fault, ok := errors.AsType[*fields.PathError](err); ok {
		return in.invalid(in.locate(fault.Path), fault.Path.String(), fault.Reason)
	}
	faults, _ := errors.AsType[typed.ValidationErrors](err)
	var errs []error
	for _, fault := range faults {
		errs = append(errs, in.invalid(in.Patch.Locate(fault.Path, nil), strings.TrimPrefix(fault.Path, "."), fault.ErrorMessage))
	}
	return cmp.Or(errors.Join(errs...), problem.At(in.Patch.At, problem.Invalid, "%w", err))
}

func (in Input) invalid(at problem.Position, field, message string) error {
	field = strings.ReplaceAll(field, `"`, "")
	return problem.At(at, problem.Invalid, "%s: %s", field, reword(in.Schema, field, message))
}

// reword puts a schema error in the terms of a YAML file, without the value.
func reword(schema fields.Schema, path, message string) string {
	expected, _, _ := strings.Cut(message, ", got ")
	switch expected {
	case "field not declared in schema":
		names := strings.Split(listSubscript.ReplaceAllString(path, ""), ".")
		// This is what is left of $deleteFromPrimitiveList/args when it is taken for a variable.
		if strings.HasPrefix(names[len(names)-1], "/") {
			return "unknown field; " + yamldoc.LostDirective
		}
		// Names that lead to a field which the schema has can only have been written as one key.
		if last := len(names) - 1; slices.Contains(schema.FieldNames(names[:last]), names[last]) {
			return fmt.Sprintf("unknown field; nest it, as in %s: {%s: ...}, since a key cannot be a path", names[max(last-1, 0)], names[last])
		}
		if path == "spec.template" && !schema.Root().Field("spec").Field("jobTemplate").IsUndeclared() {
			return "unknown field; the pod template of this kind is at spec.jobTemplate.spec.template"
		}
		suggestion := problem.DidYouMean(names[len(names)-1], schema.FieldNames(names[:len(names)-1]))
		return "unknown field" + cmp.Or(suggestion, "; check its spelling and indentation (kubectl explain lists the fields)")
	case "expected string":
		return "must be a string; put the value in quotes"
	case "expected numeric (int or float)":
		return "must be a number; write it without quotes"
	case "expected boolean":
		return "must be true or false, without quotes"
	case "expected list":
		return `must be a list; start each entry with "- "`
	case "expected map":
		return "must be a map; write key: value pairs"
	}
	if key, repeated := strings.CutPrefix(message, "duplicate entries for key "); repeated {
		return fmt.Sprintf("has the entry %s twice; keep one", key)
	}
	return expected
}
