package apply

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/planner"
	"kpatch.io/kpatch/internal/undo"
)

// dryRunner is the planner's Server while one plan is made.
type dryRunner struct {
	ctx      context.Context
	engine   Engine
	resource cluster.Resource
	snapshot planner.Snapshot
	// sawOtherVersion is set when an answer may be about another version of the object than the snapshot.
	sawOtherVersion bool
}

func (d *dryRunner) Schema() (typed.ParseableType, error) {
	return d.engine.Client.Schema(d.ctx, d.resource)
}

func (d *dryRunner) DryRunApply(config *unstructured.Unstructured, manager string) (*unstructured.Unstructured, error) {
	return d.observe(d.engine.Client.Apply(d.ctx, d.resource, config, cluster.WriteOptions{Manager: manager, DryRun: true}))
}

func (d *dryRunner) DryRunContent(content map[string]any) (*unstructured.Unstructured, error) {
	if resize, resizes := d.snapshot.ResizeOf(content); resizes {
		return d.dryRunResize(content, resize)
	}
	ref, changed := d.snapshot.Ref, d.snapshot.Before
	if ref.IsSecret() {
		d.engine.Secrets.Learn(content)
	}
	changed.Content = content
	rendered, _ := changed.Render(d.snapshot.Before)
	options := cluster.WriteOptions{Manager: undo.PendingManager, DryRun: true}
	return d.observe(d.engine.Client.Patch(d.ctx, d.resource, ref.Namespace, ref.Name, operationsFor(d.snapshot.Live.Object, rendered), options))
}

func (d *dryRunner) DryRunCreate(replacement *unstructured.Unstructured) error {
	_, err := d.engine.Client.Create(d.ctx, d.resource, replacement, cluster.WriteOptions{Manager: undo.PendingManager, DryRun: true})
	// The name is taken, and the server says so only of an object that is valid otherwise.
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return classify(err)
}

func (d *dryRunner) DryRunDelete() error {
	_, err := d.observe(d.snapshot.Live, d.engine.Client.Delete(d.ctx, d.resource, d.snapshot.Ref.Namespace, d.snapshot.Ref.Name, nil, true))
	return err
}

// observe takes note of a dry run's answer. A refusal does not say which version it is about, so it calls for another read.
func (d *dryRunner) observe(answer *unstructured.Unstructured, err error) (*unstructured.Unstructured, error) {
	if err != nil {
		d.sawOtherVersion = d.sawOtherVersion || apierrors.IsConflict(err) || apierrors.IsInvalid(err) || apierrors.IsNotFound(err)
		return nil, classify(err)
	}
	d.sawOtherVersion = d.sawOtherVersion || answer.GetResourceVersion() != d.snapshot.Live.GetResourceVersion()
	if d.snapshot.Ref.IsSecret() {
		d.engine.Secrets.Learn(answer.Object)
	}
	return answer, nil
}

// classify tells a refusal of the content from trouble with the cluster.
func classify(err error) error {
	if status, answered := cluster.Status(err); answered && cluster.IsRejection(err) {
		return planner.Refused(status)
	}
	return err
}
