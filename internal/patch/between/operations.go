package between

import (
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch"
)

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// operations returns the body of a JSON patch, which can say what kpatch's own language cannot: a value of null, or a key named $patch.
// It sets lists whole, since an index could come to mean another entry.
func (d *describer) operations() map[string]any {
	operations := []any{}
	var compare func(pointer string, before, after fields.Cell)
	compare = func(pointer string, before, after fields.Cell) {
		switch {
		case before.Equal(after):
		case !after.Present:
			operations = append(operations, map[string]any{"op": "remove", "path": pointer})
		case before.Present && fields.AllAre[map[string]any](before, after):
			for _, key := range keysOfBoth(before, after) {
				compare(pointer+"/"+pointerEscaper.Replace(key), before.Key(key), after.Key(key))
			}
		default:
			operations = append(operations, map[string]any{"op": "add", "path": pointer, "value": after.Value})
		}
	}
	compare("", fields.Holding(d.before), fields.Holding(d.after))
	return map[string]any{patch.OperationsKey: operations}
}
