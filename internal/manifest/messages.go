package manifest

import (
	"fmt"
	"strings"

	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamldoc"
)

// node returns what is written at the end of a route, or the nearest above it.
func (d *document) node(at yamldoc.Route) yamldoc.Node {
	if d.tree == nil {
		d.tree = new(d.written.Parsed())
	}
	return d.tree.Follow(d.route).Follow(at)
}

func (d *document) place(at yamldoc.Route) problem.Position { return d.node(at).At() }

func (d *document) fail(at yamldoc.Route, format string, args ...any) {
	d.failAt(at, about(at, format, args...))
}

func (d *document) failAt(at yamldoc.Route, text string) {
	if len(d.errs) < yamldoc.MaxErrors {
		d.errs = append(d.errs, invalid(d.place(at), "%s", text))
	}
}

// refuse is fail for what is wrong only in a patch, not in a manifest that is merely looked at.
func (d *document) refuse(at yamldoc.Route, format string, args ...any) {
	if !d.in.Whole {
		d.fail(at, format, args...)
	}
}

func (d *document) warn(at yamldoc.Route, format string, args ...any) {
	if len(d.Warnings) < yamldoc.MaxErrors {
		d.Warnings = append(d.Warnings, Warning{At: d.place(at), Text: about(at, format, args...)})
	}
}

// remark is warn for what matters only in a patch.
func (d *document) remark(at yamldoc.Route, format string, args ...any) {
	if !d.in.Whole {
		d.warn(at, format, args...)
	}
}

func about(at yamldoc.Route, format string, args ...any) string {
	if len(at) == 0 {
		return fmt.Sprintf(format, args...)
	}
	return at.String() + ": " + fmt.Sprintf(format, args...)
}

// notText explains a value that should be a string, without showing it.
func notText(v any) string {
	if word, argument := fields.ReadValueDirective(v); word == fields.Default {
		return notText(argument)
	}
	for _, key := range sortedKeys(mapOf(v)) {
		if strings.HasPrefix(key, "$") && key != fields.Directive {
			return fields.ExplainStrayWord(yamldoc.Clip(key))
		}
	}
	switch v.(type) {
	case bool:
		return "must be a string, but YAML reads this as a boolean; put it in quotes"
	case int64, float64:
		return "must be a string, but YAML reads this as a number; put it in quotes"
	}
	return "must be a string, not a map or list; put it in quotes, or on the next lines after |"
}

func invalid(at problem.Position, format string, args ...any) error {
	return problem.At(at, problem.Invalid, format, args...)
}
