package fields

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// This file has what applies to any decoded JSON value, wherever in an object it stands.

// Equal is reflect.DeepEqual. It takes decoded JSON without reflection, which is several times as fast.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case string, int64, bool:
		return a == b
	case map[string]any:
		other, isMap := b.(map[string]any)
		return isMap && (a == nil) == (other == nil) && (isSameMap(a, other) || maps.EqualFunc(a, other, Equal))
	case []any:
		other, isList := b.([]any)
		return isList && (a == nil) == (other == nil) && (isSameSlice(a, other) || slices.EqualFunc(a, other, Equal))
	}
	return reflect.DeepEqual(a, b)
}

// isSameMap and isSameSlice report whether two values are one in memory.
func isSameMap(a, b map[string]any) bool {
	return reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer()
}

func isSameSlice(a, b []any) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

// IsEmpty reports whether v is null, or a map or list with nothing in it.
func IsEmpty(v any) bool {
	switch v := v.(type) {
	case map[string]any:
		return len(v) == 0
	case []any:
		return len(v) == 0
	}
	return v == nil
}

// IsCollection reports whether a value is a map or a list.
func IsCollection(v any) bool {
	switch v.(type) {
	case map[string]any, []any:
		return true
	}
	return false
}

// SumOf returns a short hash by which a value can be recognised.
func SumOf(v any) string {
	sum := sha256.Sum256([]byte(JSON(v)))
	return hex.EncodeToString(sum[:12])
}

// hasFields reports whether v has all the given fields, with the given values.
func hasFields(v, given any) bool {
	wanted, isMap := given.(map[string]any)
	content, alsoMap := v.(map[string]any)
	if !isMap || !alsoMap {
		return Equal(v, given)
	}
	for key, expected := range wanted {
		if !hasFields(content[key], expected) {
			return false
		}
	}
	return true
}

// Rewritten returns a copy of a value with other keys and scalars. A nil function leaves those as they are.
func Rewritten(v any, key func(string) string, scalar func(any) any) any {
	switch v := v.(type) {
	case map[string]any:
		content := make(map[string]any, len(v))
		for name, part := range v {
			if key != nil {
				name = key(name)
			}
			content[name] = Rewritten(part, key, scalar)
		}
		return content
	case []any:
		list := make([]any, len(v))
		for i, entry := range v {
			list[i] = Rewritten(entry, key, scalar)
		}
		return list
	}
	if scalar == nil {
		return v
	}
	return scalar(v)
}

// Scalars calls visit for each scalar in part of a patch, with its field as the server's errors would spell it.
func Scalars(patch any, field string, visit func(field string, v any)) {
	switch patch := patch.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(patch)) {
			Scalars(patch[key], field+"."+key, visit)
		}
	case []any:
		for i, entry := range patch {
			Scalars(entry, fmt.Sprintf("%s[%d]", field, i), visit)
		}
	case nil:
	default:
		visit(field[1:], patch)
	}
}
