package fields

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// Schema is the structure of one kind.
type Schema struct {
	typed.ParseableType
	// KeysOf names the fields that identify the entries of an atomic list.
	KeysOf func(Path) []string
}

// Merge does locally what server-side apply would, and also what the patch's directives ask.
// Entries that live already has keep its order. known holds edits to use in place of the patch's own.
func (s Schema) Merge(patch, base, live map[string]any, known map[Path]Edit) (map[string]any, Intent, error) {
	r := resolver{known: known, keysOf: s.KeysOf}
	r.intent = Intent{Removed: map[Path]bool{}, Replaced: map[Path]bool{}, Edits: map[Path]Edit{}}
	config := r.resolve("", patch, Holding(base), s.Root()).Value.(map[string]any)
	if r.err != nil {
		return nil, Intent{}, r.err
	}
	config = runtime.DeepCopyJSON(config)
	inConfig, inLive, inBase := NewFinder(config), NewFinder(live), NewFinder(base)
	for path, edit := range r.intent.Edits {
		edit.sortLike(inConfig.Find(path).Entries(), inLive.Find(path).Entries())
		edit.sortLike(inConfig.Find(path).Entries(), inBase.Find(path).Entries())
	}
	if len(r.cleared) > 0 {
		base = runtime.DeepCopyJSON(base)
		cleared := NewFinder(base)
		for _, path := range r.cleared {
			cleared.Delete(path)
		}
	}
	typedConfig, err := s.FromUnstructured(config)
	if err != nil {
		return nil, Intent{}, err
	}
	merged, err := s.mergeInOrder(base, typedConfig, live)
	if err != nil {
		return nil, Intent{}, err
	}
	r.intent.Set, err = pathsOwnedBy(typedConfig)
	return merged, r.intent, err
}

// sortLike gives the atomic list that an edit has made the order of model. A flag moves together with its value.
func (e Edit) sortLike(list, model []any) {
	entries := list
	if HasFlags(e.Keys) {
		entries, model = pairWords(list, anyFlag), pairWords(model, anyFlag)
	}
	copy(list, UnpairFlags(orderLike(entries, fingerprints(entries), fingerprints(model))))
}

// mergeInOrder merges once more if sorting has moved an entry, so that an order which the configuration spells out wins over that of live.
func (s Schema) mergeInOrder(base map[string]any, config *typed.TypedValue, live map[string]any) (map[string]any, error) {
	merge := func(into map[string]any) (map[string]any, error) {
		typedBase, err := s.FromUnstructured(into, typed.AllowDuplicates)
		if err != nil {
			return nil, err
		}
		result, err := typedBase.Merge(config)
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
	moved := !isSameMap(live, base) && s.Root().sortLike(merged, live)
	if moved = s.Root().sortLike(merged, base) || moved; !moved {
		return merged, nil
	}
	return merge(merged)
}

// sortLike gives each list in v that the server merges the order that it has in model. It reports whether an entry has moved.
func (t Type) sortLike(v, model any) (moved bool) {
	if content, ok := v.(map[string]any); ok && t.MergesKeys() {
		for key, below := range content {
			moved = IsCollection(below) && t.Field(key).sortLike(below, Holding(model).Key(key).Value) || moved
		}
	}
	if list, ok := v.([]any); ok && t.MergesEntries() {
		models := Holding(model).Entries()
		ids, order := t.steps(list), t.steps(models)
		modelOf := map[string]any{}
		for j, id := range slices.Backward(order) {
			modelOf[id] = models[j]
		}
		for i, id := range ids {
			moved = t.Entry().sortLike(list[i], modelOf[id]) || moved
		}
		if !slices.Equal(ids, order) {
			sorted := orderLike(list, ids, order)
			moved = moved || !Equal(sorted, list)
			copy(list, sorted)
		}
	}
	return moved
}

func (t Type) steps(list []any) []string {
	steps := make([]string, len(list))
	for i, entry := range list {
		steps[i] = string(t.EntryPath("", entry))
	}
	return steps
}

// Paths lists the fields that applying obj would own.
func (s Schema) Paths(obj map[string]any) ([]Path, error) {
	value, err := s.FromUnstructured(obj, typed.AllowDuplicates)
	if err != nil {
		return nil, err
	}
	return pathsOwnedBy(value)
}

func pathsOwnedBy(config *typed.TypedValue) ([]Path, error) {
	set, err := config.ToFieldSet()
	if err != nil {
		return nil, err
	}
	unowned := []Path{At("metadata"), At("metadata", "annotations")}
	return slices.DeleteFunc(pathsOf(set), func(path Path) bool { return slices.Contains(unowned, path) }), nil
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
