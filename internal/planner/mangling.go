package planner

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/undo"
)

var quantityField = regexp.MustCompile(`\.(limits|requests|hard|capacity|overhead|default|defaultRequest|min|max)\.|\.(sizeLimit|averageValue|divisor)$`)

// checkMangling refuses a patch that the server takes without complaint, but does not store as it is meant.
func checkMangling(p proposal) error {
	var errs []error
	for _, f := range p.record.Fields {
		given, _ := fields.Lookup(p.asked, f.Path)
		switch n, isWhole := given.(int64); {
		case isWhole && n != int64(int32(n)) && f.After.Value == any(int64(int32(n))):
			errs = append(errs, p.errorAt(f.Path.String(), problem.Invalid, "%s: is too large, and the server would store %d; write a number of up to 32 bits", f.Path, int32(n)))
		case f.Intent == undo.Merge && !f.HoldsIn(p.next.Content):
			errs = append(errs, p.errorAt(f.Path.String(), problem.Invalid, "%s: the server does not keep this change; leave it out", f.Path))
		}
	}
	return errors.Join(errs...)
}

// explainConversion finds the fields for the two refusals in which the server names none.
func explainConversion(t task, message string) error {
	var errs []error
	fields.Scalars(t.asked, "", func(field string, v any) {
		_, isFraction := v.(float64)
		_, notQuantity := resource.ParseQuantity(fmt.Sprint(v))
		remedy := ""
		switch isQuantity := quantityField.MatchString(field); {
		case isQuantity && notQuantity != nil && strings.Contains(message, "quantit"):
			remedy = "is not a quantity; write one such as 500m, 2 or 128Mi"
		case !isQuantity && isFraction && strings.Contains(message, "int"):
			remedy = "must be a whole number"
		default:
			return
		}
		errs = append(errs, problem.At(t.patch.Locate(field, nil), problem.Invalid, "%s: %s", field, remedy))
	})
	return errors.Join(errs...)
}
