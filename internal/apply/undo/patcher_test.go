package undo_test

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/testing/simulate"
)

// A patcher is the least that drives package undo: it forces every patch, and writes every change in two steps.
type patcher struct {
	*simulate.Object
	// before and after are the states around the last write, for a rollback.
	before, after undo.State
	// interrupted leaves out the second step of the next write, as if the process had been killed.
	interrupted bool
}

func newPatcher() *patcher { return &patcher{Object: simulate.New(simulate.Widget(), "subject")} }

func managerOf(name string) string { return object.Named(name).Manager }

func (p *patcher) apply(name string, body map[string]any, noUndo bool) error {
	live := p.Get()
	now, err := undo.Load(live)
	if err != nil {
		return err
	}
	header := undo.Record{Name: name, Manager: managerOf(name), APIVersion: live.GetAPIVersion(), Time: p.Now, Digest: fields.JSON(body), NoUndo: noUndo}
	base := now.RewindWith(header.Manager, header.APIVersion, undo.RevertOptions{DryRun: p.dryRun}).State
	schema := fields.Schema{ParseableType: simulate.Widget().Schema, KeysOf: func(fields.Path) []string { return nil }}
	merged, intent, err := schema.Merge(body, base.Content, now.Content, nil)
	if err != nil {
		return err
	}
	effect := undo.Effect{Intent: intent, Content: undo.ContentOf(&unstructured.Unstructured{Object: merged}), Shape: undo.ShapeOf(now).Learn(intent.Set...)}
	for _, content := range []map[string]any{base.Content, now.Content, effect.Content} {
		paths, err := schema.Paths(content)
		if err != nil {
			return err
		}
		effect.Shape.Learn(paths...)
	}
	base, effect = now.WithoutHandEdits(base, header, effect, undo.HandEditChecks{DryRun: p.dryRun})
	next, err := now.Apply(base, header, effect)
	if err != nil {
		return err
	}
	return p.write(now, next)
}

func (p *patcher) dryRun(content map[string]any) (map[string]any, error) {
	tried := p.DryRun()
	err := tried.Update(undo.PendingManager, content)
	return tried.Get().Object, err
}

func (p *patcher) revert(name string, options undo.RevertOptions) ([]undo.KeptField, error) {
	live := p.Get()
	now, err := undo.Load(live)
	if err != nil {
		return nil, err
	}
	record := now.Recover(managerOf(name), live.GetAPIVersion())
	if record == nil {
		return nil, p.finish()
	}
	options.DryRun = p.dryRun
	reverted := now.Revert(record, options)
	return reverted.Kept, p.write(now, reverted.State)
}

func (p *patcher) rollBack() ([]undo.KeptField, error) {
	now, err := undo.Load(p.Get())
	if err != nil {
		return nil, err
	}
	reverted := now.RollBack(p.before, p.after, p.dryRun)
	return reverted.Kept, p.write(now, reverted.State)
}

func (p *patcher) write(now, next undo.State) error {
	if err := p.finish(); err != nil {
		return err
	}
	live := p.Get()
	content, owners := next.Render(now)
	note, err := undo.PendingNote(live, content, content, owners, undo.RemovedBetween(now, next))
	if err != nil {
		return err
	}
	written := (&unstructured.Unstructured{Object: content}).DeepCopy()
	entries, err := now.Home.Note(live, written.Object, note)
	if err != nil {
		return err
	}
	if entries != nil {
		written.SetManagedFields(entries)
	}
	if err := p.Update(undo.PendingManager, written.Object); err != nil {
		return err
	}
	p.before, p.after = now, next
	if p.interrupted {
		p.interrupted = false
		return nil
	}
	return p.finish()
}

// finish makes the second of two writes, if one is due.
func (p *patcher) finish() error {
	live := p.Get()
	if state, err := undo.Load(live); err != nil || state.Pending == nil {
		return err
	}
	entries, noteKey, err := undo.Home{}.Finish(live, metav1.NewTime(p.Now))
	if err != nil {
		return err
	}
	live.SetManagedFields(entries)
	unstructured.RemoveNestedField(live.Object, "metadata", "annotations", noteKey)
	if err := p.Update(undo.PendingManager, live.Object); err != nil {
		return err
	}
	if slices.ContainsFunc(p.Get().GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return e.Manager == undo.PendingManager }) {
		return fmt.Errorf("%s still owns fields after the second write", undo.PendingManager)
	}
	return nil
}
