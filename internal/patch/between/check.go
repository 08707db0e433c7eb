package between

import (
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// An evaluator tries patches on versions of one object, as apply and render would.
type evaluator struct {
	ref    object.Ref
	schema fields.Schema
}

// freeForm tries a patch for one value, apart from the object that it stands in.
var freeForm = evaluator{
	ref:    object.Ref{APIVersion: "kpatch.io/v1", Kind: "Value", Name: "value"},
	schema: fields.Schema{ParseableType: typed.DeducedParseableType, KeysOf: func(fields.Path) []string { return nil }},
}

func read(text string) (*manifest.Patch, error) {
	patches, err := manifest.Read(manifest.Input{Inline: []string{text}})
	if err != nil {
		return nil, err
	}
	return patches[0], nil
}

func (e evaluator) evaluate(patch *manifest.Patch, base, live map[string]any) (map[string]any, error) {
	obj := &unstructured.Unstructured{}
	obj.SetAPIVersion(e.ref.APIVersion)
	obj.SetKind(e.ref.Kind)
	obj.SetNamespace(e.ref.Namespace)
	obj.SetName(e.ref.Name)
	result, err := expand.Expand(expand.Input{Patch: patch, Object: obj, Base: base, Live: live, Schema: e.schema})
	if err != nil {
		return nil, err
	}
	e.schema.FillKeys(result.Content)
	return result.Content, expand.Review{Patch: patch, Base: base, Live: base, After: result.Content, Intent: result.Intent}.CheckAtomicValues("")
}

// withKeys returns a copy of some content in which every list entry has all its keys.
func (e evaluator) withKeys(content map[string]any) map[string]any {
	content = runtime.DeepCopyJSON(content)
	e.schema.FillKeys(content)
	return content
}

func (e evaluator) same(a, b map[string]any) bool {
	return fields.Equal(e.stored(e.root(), a), e.stored(e.root(), b))
}

func (e evaluator) root() place { return place{schema: e.schema.Root()} }

// stored returns a value without the empty maps and lists that the server does not store.
func (e evaluator) stored(at place, v any) any {
	if content, isMap := v.(map[string]any); isMap && at.schema.MergesKeys() {
		kept := map[string]any{}
		for key, part := range content {
			if part = e.stored(at.key(key), part); !fields.IsEmpty(part) || !e.isAbsentWhenEmpty(at.key(key), part) {
				kept[key] = part
			}
		}
		return kept
	}
	if list, isList := v.([]any); isList && at.schema.MergesEntries() {
		kept := make([]any, len(list))
		for i, entry := range list {
			kept[i] = e.stored(at.entry(entry), entry)
		}
		return kept
	}
	return v
}

// isAbsentWhenEmpty reports whether a value is a map or list that merges, and that goes with its last entry, as labels and env do.
func (e evaluator) isAbsentWhenEmpty(at place, v any) bool {
	metadata := fields.At("metadata")
	if at.inValue || !kinds.IsBuiltin(e.ref.GroupKind()) && !at.path.Within(metadata) {
		return false
	}
	if _, isMap := v.(map[string]any); isMap {
		return at.schema.MergesKeys() && at.schema.HasAnyKeys() || at.path == metadata
	}
	return fields.IsCollection(v) && at.schema.MergesEntries()
}

// check reads a patch and tries it. wrong is the content that it leads to in place of After, or nil.
func (d *describer) check(text string) (patch *manifest.Patch, wrong map[string]any, err error) {
	if patch, err = read(text); err != nil {
		return nil, nil, err
	}
	bases, live := []map[string]any{d.before}, d.before
	if d.isDone {
		bases, live = append(bases, d.after), d.after
	} else if d.live != nil {
		live = d.live
	}
	for _, base := range bases {
		if patched, err := d.evaluate(patch, base, live); err != nil || !d.same(patched, d.after) {
			return nil, patched, err
		}
	}
	return patch, nil, nil
}

// setWholeWhereWrong marks the values and lists in which some content differs from After. It reports whether any is new.
func (d *describer) setWholeWhereWrong(wrong map[string]any) (isProgress bool) {
	shape := fields.Shape{}
	for _, content := range []map[string]any{wrong, d.after} {
		// Content that the schema refuses teaches nothing, and the patch then falls back further.
		paths, _ := d.schema.Paths(content)
		shape.Learn(paths...)
	}
	// The list is complete even with an error.
	differences, _ := fields.Diff(wrong, d.after, shape, nil)
	for _, difference := range differences {
		if difference.Form != fields.Map && !d.whole[difference.Path] {
			d.whole[difference.Path], isProgress = true, true
		}
	}
	return isProgress
}

// firstThatWorks returns the first of some patches for one value that leads from before to after, and then changes nothing more.
func (d *describer) firstThatWorks(at place, before, after fields.Cell, candidates ...any) fields.Cell {
	holding := func(cell fields.Cell) map[string]any {
		spec := map[string]any{}
		if cell.Present {
			spec[at.name] = cell.Value
		}
		return map[string]any{"spec": spec}
	}
	from, to := holding(before), holding(after)
	live := from
	if d.mayIgnoreOrder(at, before, after) {
		live = to
	}
	for _, candidate := range candidates {
		spec := map[string]any{}
		putField(spec, at.name, candidate)
		patch, err := read(Input{Ref: freeForm.ref}.document(map[string]any{"spec": spec}))
		goesAstray := func(base map[string]any) bool {
			patched, err := freeForm.evaluate(patch, base, live)
			return err != nil || !fields.Equal(patched, to)
		}
		if err == nil && !slices.ContainsFunc([]map[string]any{from, to}, goesAstray) {
			return fields.Holding(candidate)
		}
	}
	return fields.Cell{}
}

// withoutPositions drops the lines that errors point to, since nobody has seen the text that they are in.
func withoutPositions(joined error) error {
	var errs []error
	for _, err := range problem.Split(joined) {
		if placed, ok := errors.AsType[*problem.Error](err); ok {
			err = problem.New(placed.Class, "%w", placed.Err)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
