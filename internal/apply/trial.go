package apply

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/undo"
)

// trial is what a dry run tells of a patch.
type trial struct {
	effect undo.Effect
	// merged is the content that a JSON patch would send.
	merged map[string]any
	// applied is the server's answer, if the dry run was a server-side apply.
	applied *undo.State
}

// try finds the patch's effect. A plain patch takes one server-side apply; the rest are merged here, with the schema.
func (l *layer) try(ctx context.Context) error {
	if !fields.HasDirective(l.patch.Body) && len(l.Live.GetManagedFields()) > 0 && !l.before.Pending && !l.Changes() && !l.Replaces {
		l.rewind()
		if done, err := l.tryApply(ctx); done || err != nil {
			return err
		}
	}
	return l.tryMerge(ctx)
}

// rewind takes the patch's earlier version off, so that the new one records the values from before both.
func (l *layer) rewind() {
	l.base = l.now
	if l.earlier != nil {
		reverted := l.now.Revert(l.earlier, undo.RevertOptions{})
		l.base, l.stays = reverted.State, reverted.Kept
	}
	l.base = l.base.Forget(l.header.Manager)
}

// configuration returns the patch as server-side apply takes it. The uid keeps it from creating the object.
func (l *layer) configuration() *unstructured.Unstructured {
	config := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(l.patch.Body)}
	config.SetGroupVersionKind(l.Live.GroupVersionKind())
	config.SetNamespace(l.Ref.Namespace)
	config.SetName(l.Ref.Name)
	config.SetUID(l.Live.GetUID())
	return config
}

// tryApply reports false when applying would prune fields, which loses them instead of restoring them.
func (l *layer) tryApply(ctx context.Context) (bool, error) {
	held := l.now.Owners.HeldBy(l.header.Owner())
	if l.earlier != nil {
		for _, f := range l.earlier.Fields {
			if f.Asked() {
				held = append(held, f.Path)
			}
		}
	}
	config := l.configuration()
	// Without the annotation, the dry run would prune the earlier record, and with it the annotations that nobody owns.
	err := unstructured.SetNestedField(config.Object, "{}", "metadata", "annotations", undo.AnnotationKey(l.header.Manager))
	if err != nil {
		return false, nil //nolint:nilerr // The schema check says what is wrong with the metadata.
	}
	result, err := l.Client.Apply(ctx, l.Resource, config, cluster.WriteOptions{Manager: l.header.Manager, DryRun: true})
	if l.tried(result, err); err != nil {
		if apierrors.IsInvalid(err) && len(held) > 0 {
			return false, nil
		}
		return false, l.explain(ctx, err)
	}
	applied, err := undo.Load(result)
	if err != nil {
		return false, err
	}
	set := applied.Owners.HeldBy(l.header.Owner())
	if !sets.New(set...).HasAll(held...) {
		return false, nil
	}
	l.merged, l.applied = applied.Content, &applied
	l.effect = undo.Effect{
		Intent: fields.Intent{Set: set}, Content: applied.Content,
		Shape: undo.ShapeOf(l.now, applied), Displaced: l.now.Owners.Minus(applied.Owners),
	}
	return true, nil
}

func (l *layer) tryMerge(ctx context.Context) error {
	schema, err := l.schema(ctx)
	if err != nil {
		return err
	}
	if len(l.Live.GetManagedFields()) == 0 && len(l.now.Owners) == 0 {
		paths, err := schema.Paths(l.now.Content)
		if err != nil {
			return err
		}
		l.now = l.now.WithFirstOwner(paths, l.Ref.APIVersion)
	}
	l.rewind()
	if err := l.merge(ctx, schema, nil); err != nil {
		return err
	}
	if edits, respelt := l.normalisedEdits(); respelt {
		if err := l.merge(ctx, schema, edits); err != nil {
			return err
		}
	}
	l.effect.Shape = undo.ShapeOf(l.now).Learn(l.effect.Set...)
	for _, content := range []map[string]any{l.base.Content, l.now.Content, l.effect.Content} {
		// With a field that the schema lacks, the owners still tell the shape.
		paths, _ := schema.Paths(content)
		l.effect.Shape.Learn(paths...)
	}
	return nil
}

func (l *layer) merge(ctx context.Context, schema fields.Schema, edits map[fields.Path]fields.Edit) (err error) {
	if l.merged, l.effect.Intent, err = schema.Merge(l.patch.Body, l.base.Content, l.now.Content, edits); err != nil {
		return l.explainSchema(schema, err)
	}
	l.merged = undo.ContentOf(&unstructured.Unstructured{Object: l.merged})
	l.effect.Content = l.merged
	if l.Replaces || fields.Equal(l.merged, l.now.Content) {
		return nil
	}
	result, err := l.tryContent(ctx, l.merged)
	if err != nil {
		return l.explain(ctx, err)
	}
	owners, err := fields.ReadOwners(result.GetManagedFields())
	l.effect.Content, l.effect.Displaced = undo.ContentOf(result), l.before.Owners.Minus(owners)
	return err
}

// normalisedEdits returns the merged entries as the server spells them, and whether it spells any otherwise.
func (l *layer) normalisedEdits() (map[fields.Path]fields.Edit, bool) {
	edits := maps.Clone(l.effect.Edits)
	for path, edit := range edits {
		sent, _ := fields.Lookup(l.merged, path)
		if stored, found := fields.Lookup(l.effect.Content, path); found {
			edits[path] = fields.Edit{Patch: fields.Normalise(edit.Patch, sent, stored), Keys: edit.Keys}
		}
	}
	return edits, !maps.EqualFunc(edits, l.effect.Edits, func(a, b fields.Edit) bool {
		return fields.Equal(a.Patch, b.Patch) && slices.Equal(a.Keys, b.Keys)
	})
}

func (p *Plan) schema(ctx context.Context) (fields.Schema, error) {
	parser, err := p.Client.Schema(ctx, p.Resource)
	keysOf := func(path fields.Path) []string { return kinds.EntryKeys(p.Ref.GroupKind(), path.String()) }
	return fields.Schema{ParseableType: parser, KeysOf: keysOf}, err
}
