package planner

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
)

var (
	admissionDenial = regexp.MustCompile(`denied (the )?request`)
	integerType     = regexp.MustCompile(`\bu?int(32|64)?\b`)
	quantityField   = regexp.MustCompile(`\.(limits|requests|hard|capacity|overhead|default|defaultRequest|min|max)\.|\.(sizeLimit|averageValue|divisor)$`)
)

// checkMangling refuses a patch that the server takes without complaint, but does not store as it is meant.
func checkMangling(p proposal) error {
	var errs []error
	for _, f := range p.record.Fields {
		if fault := manglingOf(p, &f); fault != "" {
			errs = append(errs, p.errorAt(f.Path, problem.Invalid, "%s: %s", f.Path, fault))
		}
	}
	return errors.Join(errs...)
}

func manglingOf(p proposal, f *undo.Field) string {
	if f.Intent == undo.Merge && !f.HoldsIn(p.next.Content) {
		return "the server does not keep this change; leave it out"
	}
	if f.Intent != undo.Set || f.Form != fields.Leaf {
		return ""
	}
	given := valueAt(p.asked, f.Path).Value
	if p.applied == nil {
		given = valueAt(p.sent, f.Path).Value
	}
	const why = "; check that this cluster's version and feature gates support it, and that no webhook objects, or leave it out"
	n, isWhole := given.(int64)
	switch part, dropped := droppedPart(given, f.After.Value); {
	case isWhole && n != int64(int32(n)) && f.After.Value == any(int64(int32(n))):
		return fmt.Sprintf("is too large, and the server would store %d; write a number of up to 32 bits", int32(n))
	case dropped:
		return "the server drops " + cmp.Or(strings.TrimPrefix(part, "."), "this field") + why
	case !f.Changed() && !isZero(given) && !isRespelling(given, f.After.Value):
		return "the server ignores this value, and keeps " + show(p.display().masked(f.Path, f.After)) + why
	}
	return ""
}

// droppedPart finds a part of a value that the server has left out. The path to it is empty if that is the whole value.
func droppedPart(given, stored any) (path string, dropped bool) {
	if stored == nil {
		return "", !isZero(given)
	}
	switch given := given.(type) {
	case map[string]any:
		kept, isMap := stored.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(given)) {
			if below, dropped := droppedPart(given[key], kept[key]); isMap && dropped {
				return "." + key + below, true
			}
		}
	case []any:
		// Entries can be paired by place only while the server adds and removes none.
		kept, _ := stored.([]any)
		if len(kept) != len(given) || kinds.Resembles(given, stored) {
			break
		}
		for i := range given {
			if below, dropped := droppedPart(given[i], kept[i]); dropped {
				return fmt.Sprintf("[%d]%s", i, below), true
			}
		}
	}
	return "", false
}

// isZero reports whether a value is one that the server leaves out of an object, or replaces by a default.
func isZero(v any) bool { return kinds.Resembles(v, nil) }

// isRespelling reports whether stored is the given value in the server's spelling. A webhook that puts a registry
// before an image, or a digest after it, keeps the value too, and so does the server when it joins the lines of base64.
func isRespelling(given, stored any) bool {
	text, isText := given.(string)
	storedText, _ := stored.(string)
	return kinds.Resembles(given, stored) || isText && strings.Contains(storedText, strings.Join(strings.Fields(text), ""))
}

// explainConversion finds the fields for the two refusals in which the server names none.
func explainConversion(t task, status metav1.Status) error {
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
