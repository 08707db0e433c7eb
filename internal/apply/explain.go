package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/problem"
)

var (
	listSubscript = regexp.MustCompile(`\[[^\]]*\]`)
	// The server quotes an invalid value whole, which for a pod template is kilobytes.
	longValue = regexp.MustCompile(`(?s)^Invalid value: .{200,}[}"\]]: `)
)

// explain turns the server's refusal of a patch into errors that name its lines.
func (l *layer) explain(ctx context.Context, err error) error {
	status, answered := cluster.Status(err)
	if !answered || !cluster.IsRejection(err) {
		return err
	}
	if l.merged == nil {
		if err := l.checkSchema(ctx); err != nil {
			return err
		}
	}
	var errs []error
	for _, cause := range causesOf(status) {
		errs = append(errs, l.errorAt(cause.Field, problem.Invalid, "%s%s", describeCause(cause), l.remedyFor(cause)))
	}
	return cmp.Or(errors.Join(errs...), l.explainConversion(status.Message), l.errorAt("", problem.Invalid, "the server refuses the patch: %s", describeStatus(status)))
}

// checkSchema repeats the server's merge. That finds every faulty field, and gives a meaning to the indexes in its messages.
func (l *layer) checkSchema(ctx context.Context) error {
	schema, err := l.schema(ctx)
	if err != nil {
		return nil //nolint:nilerr // The server's own words will do.
	}
	if l.merged, _, err = schema.Merge(l.patch.Body, l.now.Content, l.now.Content, nil); err != nil {
		return l.explainSchema(schema, err)
	}
	return nil
}

func (l *layer) explainSchema(schema fields.Schema, err error) error {
	faults, _ := errors.AsType[typed.ValidationErrors](err)
	if fault, ok := errors.AsType[*fields.PathError](err); ok {
		faults = append(faults, typed.ValidationError{Path: "." + fault.Path.String(), ErrorMessage: fault.Reason})
	}
	var errs []error
	for _, fault := range faults {
		path := strings.ReplaceAll(strings.TrimPrefix(fault.Path, "."), `"`, "")
		errs = append(errs, l.errorAt(fault.Path, problem.Invalid, "%s: %s", path, reword(schema, path, fault.ErrorMessage)))
	}
	return cmp.Or(errors.Join(errs...), l.errorAt("", problem.Invalid, "%w", err))
}

// reword puts a schema error in the terms of a YAML file, without the value.
func reword(schema fields.Schema, path, message string) string {
	expected, _, _ := strings.Cut(message, ", got ")
	switch expected {
	case "field not declared in schema":
		names := strings.Split(listSubscript.ReplaceAllString(path, ""), ".")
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

func isImmutable(cause metav1.StatusCause) bool {
	message := strings.ToLower(cause.Message)
	return strings.Contains(message, "immutable") || strings.Contains(message, "updates") && strings.Contains(message, "forbidden")
}

func (l *layer) remedyFor(cause metav1.StatusCause) string {
	message, immutable := strings.ToLower(cause.Message), isImmutable(cause)
	switch {
	case immutable && kinds.IsJob(l.Ref.GroupKind()) && l.patch.ReplaceUnready:
		return "; leave it out: a Job is replaced only if it has failed, or has this patch and has not completed"
	case immutable && kinds.IsJob(l.Ref.GroupKind()):
		return "; leave it out, or pass --replace-unready to replace a Job that has failed"
	case immutable:
		return "; leave it out: only deleting and creating the object can change it"
	case strings.Contains(message, "may not be specified when"), strings.Contains(message, "may not specify more than"):
		return "; remove the field that it clashes with in the same patch, by setting it to null"
	case cause.Type == metav1.CauseTypeFieldValueRequired && strings.HasSuffix(cause.Field, ".image") && len(kinds.AddedContainers(l.patch.Body, l.now.Content)) > 0:
		return "; a new container needs one: is the container's name misspelt?"
	case cause.Type == metav1.CauseTypeFieldValueDuplicate:
		return "; to change an entry's key, remove the old entry with $patch: delete"
	}
	return ""
}

func causesOf(status metav1.Status) []metav1.StatusCause {
	if status.Details == nil || status.Reason != metav1.StatusReasonInvalid {
		return nil
	}
	return status.Details.Causes
}

func describeCause(cause metav1.StatusCause) string {
	return strings.TrimPrefix(cause.Field+": "+longValue.ReplaceAllString(cause.Message, ""), ": ")
}

func describeStatus(status metav1.Status) string {
	var causes []string
	for _, cause := range causesOf(status) {
		causes = append(causes, describeCause(cause))
	}
	return cmp.Or(strings.Join(causes, "; "), status.Message)
}
