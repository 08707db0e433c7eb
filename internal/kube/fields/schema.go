package fields

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/schema"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// Schema is the structure of one kind.
type Schema struct {
	typed.ParseableType
	// KeysOf names the fields that identify the entries of a list which the server treats as one value.
	KeysOf func(Path) []string
}

// Merge does locally what server-side apply would, and also what the patch's directives ask.
// Entries that live already has keep its order. known holds edits to use in place of the patch's own.
func (s Schema) Merge(patch, base, live map[string]any, known map[Path]Edit) (map[string]any, Intent, error) {
	r := resolver{schema: s.Schema, known: known, keysOf: s.KeysOf}
	r.intent = Intent{Removed: map[Path]bool{}, Replaced: map[Path]bool{}, Edits: map[Path]Edit{}}
	config := r.resolve("", patch, Holding(base), s.TypeRef).Value.(map[string]any)
	if r.err != nil {
		return nil, Intent{}, r.err
	}
	config = runtime.DeepCopyJSON(config)
	for path, edit := range r.intent.Edits {
		edited, _ := Lookup(config, path)
		current, _ := Lookup(live, path)
		if list, ok := edited.([]any); ok {
			original, _ := Lookup(base, path)
			for _, model := range []any{current, original} {
				entries, order := list, Holding(model).Entries()
				if HasFlags(edit.Keys) {
					entries, order = pairWords(entries, anyFlag), pairWords(order, anyFlag)
				}
				copy(list, UnpairFlags(OrderLike(entries, fingerprints(entries), fingerprints(order))))
			}
		}
	}
	merged := runtime.DeepCopyJSON(base)
	for _, path := range r.cleared {
		Delete(merged, path)
	}
	merged, err := s.mergeInOrder(merged, config, live)
	if err != nil {
		return nil, Intent{}, err
	}
	r.intent.Set, err = s.Paths(config)
	return merged, r.intent, err
}

// mergeInOrder merges twice, so that an order which the configuration spells out wins over that of live.
func (s Schema) mergeInOrder(base, config, live map[string]any) (map[string]any, error) {
	typedConfig, err := s.FromUnstructured(config)
	if err != nil {
		return nil, err
	}
	merge := func(into map[string]any) (map[string]any, error) {
		typedBase, err := s.FromUnstructured(into, typed.AllowDuplicates)
		if err != nil {
			return nil, err
		}
		result, err := typedBase.Merge(typedConfig)
		if err != nil {
			return nil, err
		}
		return runtime.DeepCopyJSON(result.AsValue().Unstructured().(map[string]any)), nil
	}
	merged, err := merge(base)
	if err != nil {
		return nil, err
	}
	// Live says where the patch's own entries stand. The others take their order from base, since live may have
	// that of the patch's earlier version.
	s.orderLike(merged, live, s.TypeRef)
	s.orderLike(merged, base, s.TypeRef)
	return merge(merged)
}

func (s Schema) orderLike(v, model any, typeRef schema.TypeRef) {
	atom, _ := s.Schema.Resolve(typeRef)
	if content, ok := v.(map[string]any); ok && atom.Map != nil && atom.Map.ElementRelationship != schema.Atomic {
		for key, below := range content {
			s.orderLike(below, Holding(model).Key(key).Value, fieldType(atom.Map, key))
		}
	}
	if list, ok := v.([]any); ok && atom.List != nil && atom.List.ElementRelationship == schema.Associative {
		models := Holding(model).Entries()
		ids, order := s.steps(list, atom.List), s.steps(models, atom.List)
		modelOf := map[string]any{}
		for j, id := range slices.Backward(order) {
			modelOf[id] = models[j]
		}
		for i, id := range ids {
			s.orderLike(list[i], modelOf[id], atom.List.ElementType)
		}
		copy(list, OrderLike(list, ids, order))
	}
}

func (s Schema) steps(list []any, listType *schema.List) []string {
	steps := make([]string, len(list))
	for i, entry := range list {
		steps[i] = stepInList(s.Schema, listType, entry)
	}
	return steps
}

// Paths lists the fields that applying obj would own.
func (s Schema) Paths(obj map[string]any) ([]Path, error) {
	value, err := s.FromUnstructured(obj, typed.AllowDuplicates)
	if err != nil {
		return nil, err
	}
	set, err := value.ToFieldSet()
	if err != nil {
		return nil, err
	}
	unowned := []Path{At("metadata"), At("metadata", "annotations")}
	return slices.DeleteFunc(PathsOf(set), func(path Path) bool { return slices.Contains(unowned, path) }), nil
}

// FieldNames lists the fields that are valid beneath the named ones. It steps through lists.
func (s Schema) FieldNames(names []string) []string {
	t := s.Root()
	for _, name := range names {
		t = t.Field(name)
		if t.atom.Map == nil {
			t = t.Entry()
		}
	}
	return t.FieldNames()
}
