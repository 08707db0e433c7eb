package planner

import (
	"cmp"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// trial is a task, and what the schema and the server's dry run tell of it.
type trial struct {
	task
	// unpatched is the current object without the patch's earlier version, so that the new record has the values from before both.
	unpatched undo.State
	// kept lists the fields of the earlier version that others have changed since, and that unpatched therefore still has.
	kept []undo.KeptField
	// handEdits is for leaving hand edits out of the record.
	handEdits undo.HandEditChecks
	// sent is the content with the patch in it, before the server's defaults and webhooks.
	sent   map[string]any
	effect undo.Effect
	// notes and warnings are those of expanding the patch.
	notes, warnings []string
	// dryRunResult is the server's answer, and is nil if none was needed. applied is the same, if it was to a server-side apply.
	dryRunResult *unstructured.Unstructured
	applied      *undo.State
}

type tryOptions struct {
	// onlyChange is set when the plan has changed nothing so far, so that the server has the object as the patch will find it.
	onlyChange bool
	// skipDryRun is for a Job that is replaced, which the server would refuse to change.
	skipDryRun bool
}

// try finds the effect of a patch. For a plain patch, one server-side apply tells it. Any other is expanded here.
func try(server Server, t task, options tryOptions) (trial, error) {
	isPlain := expand.IsPlain(t.patch.Patch, t.current.Content) && !emptiesAliasedField(t) && t.patch.Subresource != manifest.Resize
	if isPlain && mayApplyServerSide(t, options) {
		tried, usable, err := tryServerSide(server, newTrial(server, t))
		if usable || err != nil {
			return tried, err
		}
	}
	return tryExpanded(server, t, options)
}

func mayApplyServerSide(t task, options tryOptions) bool {
	tracksOwners := fields.TracksOwners(t.Live) && t.Before.Pending == nil
	return tracksOwners && !t.Before.Home.SendsManagedFields() && options.onlyChange && !options.skipDryRun
}

func newTrial(server Server, t task) trial {
	rewound := t.current.RewindWith(t.header.Manager, t.header.APIVersion, undo.RevertOptions{DryRun: contentDryRun(server)})
	return trial{task: t, unpatched: rewound.State, kept: rewound.Kept, handEdits: undo.HandEditChecks{DryRun: contentDryRun(server)}}
}

// configuration returns the patch as server-side apply takes it. The uid keeps it from creating the object.
func configuration(t task) *unstructured.Unstructured {
	config := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(t.asked)}
	config.SetGroupVersionKind(t.Live.GroupVersionKind())
	config.SetNamespace(t.Ref.Namespace)
	config.SetName(t.Ref.Name)
	config.SetUID(t.Live.GetUID())
	return config
}

// tryServerSide is not usable when the patch gives up a field that it had: the server would delete that, and kpatch restores it.
// Nor is it when any other field goes, since only a merge made here tells whether the merge or the server removes it.
func tryServerSide(server Server, t trial) (tried trial, usable bool, err error) {
	held := t.current.Owners.HeldBy(t.header.Owner())
	if t.earlier != nil {
		for _, f := range t.earlier.Fields {
			if f.Asked() {
				held = append(held, f.Path)
			}
		}
	}
	config := configuration(t.task)
	// The note stands in for the record. Without it, the dry run would prune the earlier record, and with it the annotations that nobody owns.
	if annotate(config.Object, t.Before.Home.NoteKey(), undo.EmptyNote) != nil {
		return t, false, nil //nolint:nilerr // The schema check says what is wrong with the metadata.
	}
	t.dryRunResult, err = server.DryRunApply(config, t.header.Manager)
	if status, _ := refusalIn(err); status.Reason == metav1.StatusReasonInvalid && len(held) > 0 {
		return t, false, nil
	}
	if err != nil {
		return t, false, explainRefusal(server, t, err)
	}
	applied, err := undo.Load(t.dryRunResult)
	if err != nil {
		return t, false, err
	}
	set := applied.Owners.HeldBy(t.header.Owner())
	t.sent, t.applied = applied.Content, &applied
	t.effect = undo.Effect{
		Intent: fields.Intent{Set: set}, Content: applied.Content,
		Shape: undo.ShapeOf(t.current, applied), Displaced: t.current.Owners.Minus(applied.Owners),
	}
	if !sets.New(set...).HasAll(held...) {
		return t, false, nil
	}
	p, err := propose(t)
	return t, err != nil || len(vanishedFields(p)) == 0, nil //nolint:nilerr // The caller proposes the trial again, and reports that error.
}

func tryExpanded(server Server, t task, options tryOptions) (trial, error) {
	if !fields.TracksOwners(t.Live) && len(t.current.Owners) == 0 {
		schema, err := schemaOf(server, t.Ref)
		if err != nil {
			return trial{task: t}, err
		}
		paths, err := schema.Paths(t.current.Content)
		if err != nil {
			return trial{task: t}, err
		}
		t.current = t.current.WithFirstOwner(paths, t.Ref.APIVersion)
	}
	return expandAndTry(server, newTrial(server, t), options)
}

// expandAndTry expands a patch, and has the server try the outcome. Where the server respells a merged entry, it does so
// once more with that spelling, or the entry would never be recognised again.
func expandAndTry(server Server, t trial, options tryOptions) (trial, error) {
	schema, err := schemaOf(server, t.Ref)
	if err != nil {
		return t, err
	}
	attempt := func(from trial, edits map[fields.Path]fields.Edit) (trial, error) {
		expanded, err := expandPatch(from, schema, edits)
		if err != nil || options.skipDryRun {
			return expanded, err
		}
		if mayApplyServerSide(t.task, options) && comesToPlainValues(expanded, schema) {
			applied, usable, err := tryServerSide(server, expanded)
			if usable || err != nil {
				applied.effect.Replaced = expanded.effect.Replaced
				return applied, err
			}
		}
		return dryRun(server, expanded)
	}
	tried, err := attempt(t, nil)
	if edits, respelt := editsAsStored(tried); err == nil && respelt {
		tried, err = attempt(tried, edits)
	}
	tried.effect.Shape = shapeOf(tried, schema)
	return tried, err
}

// expandPatch evaluates the patch against the unpatched object, which gives plain fields. edits, if any, stand in for the patch's own.
func expandPatch(t trial, schema fields.Schema, edits map[fields.Path]fields.Edit) (trial, error) {
	in := expand.Input{
		Patch: t.patch.Patch, Object: t.Live, Base: t.unpatched.Content, Live: t.current.Content, Schema: schema,
		Selected: t.patch.Selected, Edits: edits,
	}
	expanded, err := expand.Expand(in)
	if err != nil {
		return t, err
	}
	t.asked, t.header.Digest, t.notes, t.warnings = expanded.Fields, expanded.Digest, expanded.Notes, expanded.Warnings
	t.sent = t.contentOf(&unstructured.Unstructured{Object: expanded.Content})
	t.effect.Intent, t.effect.Content, t.effect.Texts = expanded.Intent, t.sent, expanded.Texts
	t.handEdits.MeansTheSameOn = meansTheSameOn(in, expanded.Digest)
	keepTextsInPlace(t)
	return t, cmp.Or(checkRepeatable(t, in), checkResize(t))
}

// expandAgain expands a patch that is on the object already. It asks the server for nothing but the schema.
func expandAgain(server Server, t task) (trial, error) {
	schema, err := schemaOf(server, t.Ref)
	if err != nil {
		return trial{task: t}, err
	}
	return expandPatch(newTrial(server, t), schema, nil)
}

// dryRun completes the effect of an expanded patch with the server's defaults and webhooks.
func dryRun(server Server, t trial) (trial, error) {
	if fields.Equal(t.sent, t.current.Content) {
		return t, nil
	}
	result, err := server.DryRunContent(t.sent)
	if err != nil {
		return t, explainRefusal(server, t, err)
	}
	owners, err := fields.OwnersIn(result)
	t.dryRunResult, t.effect.Content, t.effect.Displaced = result, t.contentOf(result), t.Before.Owners.Minus(owners)
	// An owner that the server has merged with others to make room for kpatch has lost nothing to the patch, and gets its fields back.
	maps.DeleteFunc(t.effect.Displaced, func(path fields.Path, _ fields.Group) bool {
		return slices.Contains(owners[path].Managers(), undo.MergedManager)
	})
	return t, err
}

// editsAsStored returns the merged entries as the server spells them, and whether it spells any otherwise than the patch.
func editsAsStored(t trial) (map[fields.Path]fields.Edit, bool) {
	edits := maps.Clone(t.effect.Edits)
	for path, edit := range edits {
		sent, _ := fields.Lookup(t.sent, path)
		if stored, found := fields.Lookup(t.effect.Content, path); found {
			edit.Patch = fields.Normalise(edit.Patch, sent, stored)
			edits[path] = edit
		}
	}
	return edits, !maps.EqualFunc(edits, t.effect.Edits, func(a, b fields.Edit) bool {
		return fields.Equal(a.Patch, b.Patch) && slices.Equal(a.Keys, b.Keys)
	})
}

func shapeOf(t trial, schema fields.Schema) fields.Shape {
	shape := undo.ShapeOf(t.current).Learn(t.effect.Set...)
	for _, content := range []map[string]any{t.unpatched.Content, t.current.Content, t.effect.Content} {
		// This fails on a field that the schema lacks, and then the owners still tell the shape.
		paths, _ := schema.Paths(content)
		shape.Learn(paths...)
	}
	return shape
}

func schemaOf(server Server, ref object.Ref) (fields.Schema, error) {
	parser, err := server.Schema()
	keysOf := func(path fields.Path) []string { return kinds.EntryKeys(ref.GroupKind(), path.String()) }
	return fields.Schema{ParseableType: parser, KeysOf: keysOf}, err
}

// errorAt points at a field of the patch, or with none at its start.
func (t trial) errorAt(field fields.Path, class problem.Class, format string, args ...any) error {
	return problem.At(t.patch.LocatePath(field, t.sent), class, format, args...)
}
