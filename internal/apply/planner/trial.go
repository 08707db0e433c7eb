package planner

import (
	"cmp"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/problem"
)

// A trial works out what one patch does to one object. It takes the object through four versions.
type trial struct {
	Snapshot
	server   Server
	patch    *Patch
	identity object.Identity
	// run holds the managers of the patches that the run names.
	run sets.Set[string]
	// earlier is the record of what this patch has on the object already, or nil. header is the new record, without its fields.
	earlier *undo.Record
	header  undo.Record
	// contentOf picks the part of an object that the patch is about.
	contentOf func(*unstructured.Unstructured) map[string]any

	// current is the object as the plan's earlier steps leave it.
	current undo.State
	// unpatched is that without the patch's earlier version, so that the new record has the values from before both.
	unpatched undo.Reverted
	// sent is that with the patch in it, before the server's defaults and webhooks.
	sent map[string]any
	// next is what the server makes of that, with the owners and records that follow.
	next undo.State

	// asked is the patch in plain terms: its body, or once it has been expanded, the fields that it came to.
	asked map[string]any
	// notes and warnings are those of expanding the patch. meansTheSameOn is for undo.HandEditChecks.
	notes, warnings []string
	meansTheSameOn  func(content map[string]any) bool
	// answer is that of the dry run, or nil if none was needed. appliedOwners are its owners, if it was a server-side apply.
	answer        *unstructured.Unstructured
	appliedOwners fields.Owners
	effect        undo.Effect
	// record has no fields if the patch leaves nothing to record. oneShots are those of its fields that next does not keep.
	record   *undo.Record
	oneShots []undo.Field
}

// dryRunMethod says how the server may be asked to try a patch, or its revert.
type dryRunMethod int

const (
	// byContent sends the whole content, with the patch merged into it here.
	byContent dryRunMethod = iota
	// byApply sends a server-side apply where that means the same, which saves the schema and the second write.
	byApply
	// notAtAll is for a Job that is replaced, which the server would refuse to change, and for reverts that are tried together.
	notAtAll
)

// nextMethod allows a server-side apply only while the server has the object as the next patch will find it.
// A record that moves counts as a change even before its own step comes: the apply would leave it behind, or overwrite it.
func (d *draft) nextMethod() dryRunMethod {
	switch {
	case d.Replaces:
		return notAtAll
	case d.sendsContent, d.Changes(), len(d.formerManagers) > 0, d.Before.Pending != nil, d.Before.Home.SendsManagedFields(), !fields.TracksOwners(d.Live):
		return byContent
	}
	return byApply
}

// newTrial finds out which record a patch continues, if any, and starts its new one.
func (d *draft) newTrial(patch *Patch) (*trial, error) {
	identity, err := identify(d.After, patch.Identity)
	t := &trial{
		Snapshot: d.Snapshot, server: d.server, patch: patch, identity: identity, run: d.run,
		contentOf: undo.ContentOf, current: d.After, asked: patch.Body,
	}
	if err := cmp.Or(err, d.damage(identity.Manager)); err != nil {
		return t, err
	}
	t.earlier = t.current.Recover(identity.Manager, t.Ref.APIVersion)
	if t.earlier != nil && t.earlier.APIVersion != t.Ref.APIVersion && len(t.current.Drifted(t.earlier)) > 0 {
		return t, problem.At(patch.At, problem.Invalid,
			"the patch was applied as %s, whose fields cannot be found in %s; revert it first", t.earlier.APIVersion, t.Ref.APIVersion)
	}
	t.header = newHeader(t)
	return t, checkSet(t)
}

// newHeader leaves a patch in its set if the run names none, and with its reason if the run gives none and the patch is unedited.
func newHeader(t *trial) undo.Record {
	header := undo.Record{
		Name: t.identity.Name, Manager: t.identity.Manager, APIVersion: t.Ref.APIVersion, Time: time.Now().UTC().Truncate(time.Millisecond),
		Digest: expand.Digest(t.patch.Patch, t.Ref.APIVersion), NoUndo: t.patch.NoUndo,
		PatchSet: t.patch.PatchSet, Reason: t.patch.Reason, Source: sourceToRecord(t),
	}
	if resizes(t.patch) {
		header.Subresource = string(t.patch.Subresource)
	}
	if expand.DependsOnObject(t.patch.Patch) {
		header.Patch = t.patch.Stored()
	}
	if t.earlier != nil {
		header.PatchSet = cmp.Or(header.PatchSet, t.earlier.PatchSet)
		if t.earlier.ValuesMissing || expand.SamePatch(t.earlier.Digest, header.Digest) {
			header.Reason = cmp.Or(header.Reason, t.earlier.Reason)
		}
	}
	return header
}

// try finds the effect of the patch. For a plain patch, one server-side apply tells it. Any other is expanded first.
func (t *trial) try(method dryRunMethod) error {
	if err := t.assumeFirstOwner(); err != nil {
		return err
	}
	t.rewind()
	if method == byApply && isPlain(t) {
		if usable, err := t.dryRunApply(); usable || err != nil {
			return err
		}
	}
	return t.expandAndDryRun(method)
}

// isPlain is false for a patch that empties a field which has an older name too, since only expanding it clears both.
func isPlain(t *trial) bool {
	aliased, _ := kinds.Alias(t.Ref.GroupKind())
	emptiesAliased := aliased != nil && fields.ValueAt(t.asked, fields.At(aliased...)).Value == ""
	return expand.IsPlain(t.patch.Patch, t.current.Content) && !emptiesAliased && !resizes(t.patch)
}

// assumeFirstOwner gives the fields of an object that has no managedFields an owner, as the server does at the first apply.
func (t *trial) assumeFirstOwner() error {
	if len(t.current.Owners) > 0 || fields.TracksOwners(t.Live) {
		return nil
	}
	schema, err := t.schema()
	if err != nil {
		return err
	}
	paths, err := schema.Paths(t.current.Content)
	t.current = t.current.WithFirstOwner(paths, t.Ref.APIVersion)
	return err
}

func (t *trial) rewind() {
	t.unpatched = t.current.RewindWith(t.header.Manager, t.header.APIVersion, undo.RevertOptions{DryRun: contentDryRun(t.server)})
}

// dryRunApply tries the patch as a server-side apply, and leaves the trial as it was if the answer is not usable.
// It is not when the patch gives up a field that it had: the server would delete that, and kpatch restores it.
// Nor is it when any other field goes, since only a merge made here tells whether the merge or the server removes it.
func (t *trial) dryRunApply() (usable bool, err error) {
	held := t.current.Owners.HeldBy(t.header.Owner())
	if t.earlier != nil {
		held = append(held, pathsWhere(t.earlier.Fields, (*undo.Field).Asked)...)
	}
	config := configuration(t)
	// The note stands in for the record. Without it, the dry run would prune the earlier record, and with it the annotations that nobody owns.
	if unstructured.SetNestedField(config.Object, undo.EmptyNote, "metadata", "annotations", t.Before.Home.NoteKey()) != nil {
		return false, nil //nolint:nilerr // The schema check says what is wrong with the metadata.
	}
	answer, err := t.server.DryRunApply(config, t.header.Manager)
	if status, _ := refusalIn(err); status.Reason == metav1.StatusReasonInvalid && len(held) > 0 {
		return false, nil
	}
	if err != nil {
		return false, explainRefusal(t, err)
	}
	stored, err := undo.Load(answer)
	set := stored.Owners.HeldBy(t.header.Owner())
	if err != nil || !sets.New(set...).HasAll(held...) {
		return false, err
	}
	applied := *t
	applied.sent, applied.answer, applied.appliedOwners = stored.Content, answer, stored.Owners
	applied.effect = undo.Effect{
		Intent: fields.Intent{Set: set}, Content: stored.Content,
		Shape: undo.ShapeOf(t.current, stored), Displaced: t.current.Owners.Minus(stored.Owners),
	}
	// An error comes again when the caller derives the next state.
	if applied.derive() == nil && len(vanishedFields(&applied)) > 0 {
		return false, nil
	}
	applied.effect.Replaced = t.effect.Replaced
	*t = applied
	return true, nil
}

func (t *trial) isApplied() bool { return t.appliedOwners != nil }

// configuration returns the patch as server-side apply takes it. The uid keeps it from creating the object.
func configuration(t *trial) *unstructured.Unstructured {
	config := t.asObject(t.asked)
	config.SetUID(t.Live.GetUID())
	return config
}

// expandAndDryRun expands the patch, and has the server try the outcome. Where the server respells a merged entry, it does so
// once more with that spelling, or the entry would never be recognised again.
func (t *trial) expandAndDryRun(method dryRunMethod) error {
	schema, err := t.schema()
	if err != nil {
		return err
	}
	attempt := func(edits map[fields.Path]fields.Edit) error {
		if err := t.expand(schema, edits); err != nil || method == notAtAll {
			return err
		}
		t.adoptRemovals(schema)
		if method == byApply && expandsToPlainValues(t, schema) {
			if usable, err := t.dryRunApply(); usable || err != nil {
				return err
			}
		}
		return t.dryRunContent()
	}
	err = attempt(nil)
	if edits, respelt := editsAsStored(t); err == nil && respelt {
		err = attempt(edits)
	}
	t.effect.Shape = shapeOf(t, schema)
	return err
}

// expand evaluates the patch against the unpatched object, which gives plain fields. edits, if any, stand in for the patch's own.
func (t *trial) expand(schema fields.Schema, edits map[fields.Path]fields.Edit) error {
	in := expand.Input{
		Patch: t.patch.Patch, Object: t.Live, Base: t.unpatched.Content, Live: t.current.Content, Schema: schema,
		Selected: t.patch.Selected, Edits: edits,
	}
	expanded, err := expand.Expand(in)
	if err != nil {
		return err
	}
	t.asked, t.header.Digest, t.notes, t.warnings = expanded.Fields, expanded.Digest, expanded.Notes, expanded.Warnings
	t.sent = t.contentOf(&unstructured.Unstructured{Object: expanded.Content})
	t.effect.Intent, t.effect.Content, t.effect.Texts = expanded.Intent, t.sent, expanded.Texts
	t.meansTheSameOn = meansTheSameOn(in, expanded.Digest)
	keepTextsInPlace(t)
	keepEntriesInPlace(t)
	return cmp.Or(checkRepeatable(t, in), checkResize(t))
}

// dryRunContent completes the effect of an expanded patch with the server's defaults and webhooks.
func (t *trial) dryRunContent() error {
	if fields.Equal(t.sent, t.current.Content) {
		return nil
	}
	answer, err := t.server.DryRunContent(t.sent)
	if err != nil {
		return explainRefusal(t, err)
	}
	owners, err := fields.OwnersIn(answer)
	t.answer, t.effect.Content, t.effect.Displaced = answer, t.contentOf(answer), t.Before.Owners.Minus(owners)
	// An owner that the server has merged with others to make room for kpatch has lost nothing to the patch, and gets its fields back.
	maps.DeleteFunc(t.effect.Displaced, func(path fields.Path, _ fields.Group) bool {
		return slices.Contains(owners[path].Managers(), undo.MergedManager)
	})
	return err
}

// derive works out the next state and the record from the patch's effect.
func (t *trial) derive() (err error) {
	checks := undo.HandEditChecks{DryRun: contentDryRun(t.server), MeansTheSameOn: t.meansTheSameOn}
	base, effect := t.current.WithoutHandEdits(t.unpatched.State, t.header, t.effect, checks)
	if t.next, err = t.current.Apply(base, t.header, effect); err != nil {
		return t.errorAt("", problem.Invalid, "%w", err)
	}
	t.record = cmp.Or(t.next.Record(t.header.Manager), new(t.header))
	if !t.Ref.IsSecret() && (len(t.patch.Credentials) > 0 || t.earlier != nil && t.earlier.ValuesMissing) {
		t.record.MarkCredentials(t.patch.Credentials, t.earlier)
	}
	dropOneShots(t)
	return nil
}

// editsAsStored returns the merged entries as the server spells them, and whether it spells any otherwise than the patch.
func editsAsStored(t *trial) (map[fields.Path]fields.Edit, bool) {
	edits := maps.Clone(t.effect.Edits)
	for path, edit := range edits {
		sent := fields.ValueAt(t.sent, path).Value
		if stored := fields.ValueAt(t.effect.Content, path); stored.Present {
			edit.Patch = fields.Normalise(edit.Patch, sent, stored.Value)
			edits[path] = edit
		}
	}
	return edits, !maps.EqualFunc(edits, t.effect.Edits, func(a, b fields.Edit) bool {
		return fields.Equal(a.Patch, b.Patch) && slices.Equal(a.Keys, b.Keys)
	})
}

func shapeOf(t *trial, schema fields.Schema) fields.Shape {
	shape := undo.ShapeOf(t.current).Learn(t.effect.Set...)
	for _, content := range []map[string]any{t.unpatched.Content, t.current.Content, t.effect.Content} {
		// This fails on a field that the schema lacks, and then the owners still tell the shape.
		paths, _ := schema.Paths(content)
		shape.Learn(paths...)
	}
	return shape
}

func (t *trial) schema() (fields.Schema, error) {
	parser, err := t.server.Schema()
	kind := t.Ref.GroupKind()
	return fields.Schema{ParseableType: parser, KeysOf: func(path fields.Path) []string { return kinds.EntryKeys(kind, path.String()) }}, err
}

// review is for the checks that render makes too.
func (t *trial) review() expand.Review {
	return expand.Review{Patch: t.patch.Patch, Base: t.unpatched.Content, Live: t.current.Content, After: t.next.Content, Intent: t.effect.Intent}
}

// errorAt points at a field of the patch, or with none at its start.
func (t *trial) errorAt(field fields.Path, class problem.Class, format string, args ...any) error {
	return problem.At(t.patch.LocatePath(field, t.sent), class, format, args...)
}
