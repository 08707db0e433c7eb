package expand

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamldoc"
)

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
		return in.invalid(fault.Path, fault.Path.String(), fault.Reason)
	}
	faults, _ := errors.AsType[typed.ValidationErrors](err)
	var errs []error
	for _, fault := range faults {
		errs = append(errs, in.invalid(fields.ParseField(fault.Path, in.Patch.Outline()), strings.TrimPrefix(fault.Path, "."), fault.ErrorMessage))
	}
	return cmp.Or(errors.Join(errs...), problem.At(in.Patch.At, problem.Invalid, "%w", err))
}

func (in Input) invalid(path fields.Path, field, message string) error {
	return problem.At(in.locate(path), problem.Invalid, "%s: %s", strings.ReplaceAll(field, `"`, ""), in.reword(path, message))
}

// explainUnknown says what may have been meant by a field that the schema lacks.
func (in Input) explainUnknown(path fields.Path) string {
	parent := in.Schema.Root()
	for step, rest := path.Cut(); rest != ""; step, rest = rest.Cut() {
		if step.IsEntry() {
			parent = parent.Entry()
		} else {
			parent = parent.Field(step.Name())
		}
	}
	switch names := strings.Split(path.Name(), "."); {
	case strings.HasPrefix(path.Name(), "/"):
		// This is what is left of $deleteFromPrimitiveList/args when it is taken for a variable.
		return "; " + yamldoc.LostDirective
	case len(names) > 1 && slices.Contains(parent.FieldNames(), names[0]):
		return fmt.Sprintf("; nest it, as in %s: {%s: ...}, since a key cannot be a path", names[len(names)-2], names[len(names)-1])
	case path.Name() == "template" && slices.Contains(parent.FieldNames(), "jobTemplate"):
		return "; the pod template of this kind is at spec.jobTemplate.spec.template"
	}
	return cmp.Or(problem.DidYouMean(path.Name(), parent.FieldNames()), "; check its spelling and indentation (kubectl explain lists the fields)")
}

// reword puts a schema error in the terms of a YAML file, without the value.
func (in Input) reword(path fields.Path, message string) string {
	expected, _, _ := strings.Cut(message, ", got ")
	switch expected {
	case "field not declared in schema":
		return "unknown field" + in.explainUnknown(path)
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
