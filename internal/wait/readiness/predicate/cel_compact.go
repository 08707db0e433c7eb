package predicate

import (
	"reflect"
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// celCompactFunction declares compact(VALUE, [KEY...]), with which a rule compares a spec and the controller's copy of it.
// A copy that has been through a Go struct lacks the zero values that the user wrote, except under the free-form keys.
func celCompactFunction() cel.EnvOption {
	return cel.Function("compact", cel.Overload("compact_dyn_list", []*cel.Type{cel.DynType, cel.ListType(cel.StringType)}, cel.DynType,
		cel.BinaryBinding(func(value, keys ref.Val) ref.Val {
			freeForm, err := keys.ConvertToNative(reflect.TypeFor[[]string]())
			if err != nil {
				return types.WrapErr(err)
			}
			return types.DefaultTypeAdapter.NativeToValue(compact(value.Value(), freeForm.([]string), false))
		})))
}

func compact(value any, freeForm []string, keepZeros bool) any {
	switch value := value.(type) {
	case []any:
		entries := make([]any, len(value))
		for i, entry := range value {
			entries[i] = compact(entry, freeForm, keepZeros)
		}
		return entries
	case map[string]any:
		kept := map[string]any{}
		for key, part := range value {
			part = compact(part, freeForm, keepZeros || slices.Contains(freeForm, key))
			if part != nil && (keepZeros || !isZero(part)) {
				kept[key] = part
			}
		}
		return kept
	}
	return value
}

func isZero(value any) bool {
	v := reflect.ValueOf(value)
	return v.IsZero() || (v.Kind() == reflect.Map || v.Kind() == reflect.Slice) && v.Len() == 0
}
