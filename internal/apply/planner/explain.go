package planner

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
)

// The server quotes an invalid value whole, which for a pod template is kilobytes.
var longValue = regexp.MustCompile(`(?s)^Invalid value: .{200,}[}"\]]: `)

// refusal is the server's answer that it will not take some content.
type refusal struct{ status metav1.Status }

func (r refusal) Error() string { return "the server refuses the change: " + describeStatus(r.status) }

// Refused returns the error for content that the server will not take, however often it is sent.
func Refused(status metav1.Status) error {
	return &problem.Error{Class: problem.Invalid, Err: refusal{status}}
}

func refusalIn(err error) (metav1.Status, bool) {
	refused, found := errors.AsType[refusal](err)
	return refused.status, found
}

// explainRefusal turns the server's refusal of a patch into errors that name its lines. Any other error passes as it is.
func explainRefusal(t *trial, err error) error {
	status, refused := refusalIn(err)
	if !refused {
		return err
	}
	if t.sent == nil {
		if t, err = mergeLocally(*t); err != nil {
			return err
		}
	}
	var errs []error
	for _, cause := range causesOf(status) {
		errs = append(errs, problem.At(t.patch.Locate(cause.Field, t.sent), problem.Invalid, "%s%s", describeCause(cause), remedyFor(t, cause)))
	}
	return cmp.Or(errors.Join(errs...), explainConversion(t, status),
		t.errorAt("", problem.Invalid, "the server refuses the patch: %s", describeStatus(status)))
}

// mergeLocally repeats a server-side apply. That finds every faulty field, and gives a meaning to the indexes in the server's messages.
func mergeLocally(t trial) (*trial, error) {
	schema, err := t.schema()
	if err != nil {
		return &t, nil //nolint:nilerr // The server's own words will do.
	}
	t.unpatched.State = t.current
	return &t, t.expand(schema, nil)
}

func isImmutable(cause metav1.StatusCause) bool {
	message := strings.ToLower(cause.Message)
	return strings.Contains(message, "immutable") || strings.Contains(message, "updates") && strings.Contains(message, "forbidden")
}

func remedyFor(t *trial, cause metav1.StatusCause) string {
	message, immutable := strings.ToLower(cause.Message), isImmutable(cause)
	added := kinds.AddedContainers(t.asked, t.current.Content)
	switch {
	case immutable && kinds.IsJob(t.Ref.GroupKind()) && t.patch.ReplaceUnready:
		return "; leave it out: a Job is replaced only if it has failed, or has this patch and has not completed"
	case immutable && kinds.IsJob(t.Ref.GroupKind()):
		return "; leave it out, or pass --replace-unready to replace a Job that has failed"
	case immutable:
		return "; leave it out: only deleting and creating the object can change it"
	case strings.Contains(message, "may not be specified when"), strings.Contains(message, "may not specify more than"):
		return "; remove the field that it clashes with in the same patch, by setting it to null"
	case cause.Type == metav1.CauseTypeFieldValueRequired && strings.HasSuffix(cause.Field, ".image") && len(added) > 0:
		return "; a new container needs one: is the container's name misspelt? The patch " + added[0]
	case cause.Type == metav1.CauseTypeFieldValueDuplicate && strings.Contains(cause.Field, "ontainers[") && strings.HasSuffix(cause.Field, "].name") && len(added) > 0:
		return "; the patch " + added[0]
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

var (
	admissionDenial = regexp.MustCompile(`denied (the )?request`)
	integerType     = regexp.MustCompile(`\bu?int(32|64)?\b`)
	quantityField   = regexp.MustCompile(`\.(limits|requests|hard|capacity|overhead|default|defaultRequest|min|max)\.|\.(sizeLimit|averageValue|divisor)$`)
)

// explainConversion finds the fields for the two refusals in which the server names none.
func explainConversion(t *trial, status metav1.Status) error {
	// A webhook, a policy or a quota may use the same words for something else.
	if status.Reason == metav1.StatusReasonForbidden || admissionDenial.MatchString(status.Message) {
		return nil
	}
	var errs []error
	fields.Scalars(t.asked, "", func(field string, v any) {
		_, isFraction := v.(float64)
		_, notQuantity := resource.ParseQuantity(fmt.Sprint(v))
		remedy := ""
		switch isQuantity := quantityField.MatchString(field); {
		case isQuantity && notQuantity != nil && strings.Contains(status.Message, "quantit"):
			remedy = "is not a quantity; write one such as 500m, 2 or 128Mi"
		case !isQuantity && isFraction && integerType.MatchString(status.Message):
			remedy = "must be a whole number"
		default:
			return
		}
		errs = append(errs, problem.At(t.patch.Locate(field, nil), problem.Invalid, "%s: %s", field, remedy))
	})
	return errors.Join(errs...)
}
