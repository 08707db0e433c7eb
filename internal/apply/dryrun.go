package apply

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/cluster"
)

// dryRunner is the planner's Server while one plan is made.
type dryRunner struct {
	ctx      context.Context
	engine   Engine
	resource cluster.Resource
	snapshot planner.Snapshot
	// sawOtherVersion is set when an answer may be about another version of the object than the snapshot.
	sawOtherVersion bool
	// corrected is set when the server has shown that the plan has to be made anew, on this view of the object.
	corrected *undo.State
	// conversions is the outcome of checkConversions, once that has run.
	conversions *error
}

func (d *dryRunner) Schema() (typed.ParseableType, error) {
	return d.engine.Client.Discovery.Schema(d.ctx, d.resource)
}

func (d *dryRunner) DryRunApply(config *unstructured.Unstructured, manager string) (*unstructured.Unstructured, error) {
	if err := d.checkConversions(); err != nil {
		return nil, err
	}
	return d.checkKept(d.observe(d.engine.Client.Apply(d.ctx, d.resource, config, cluster.WriteOptions{Manager: manager, DryRun: true})))
}

func (d *dryRunner) DryRunContent(content map[string]any) (*unstructured.Unstructured, error) {
	if resize, resizes := d.snapshot.ResizeOf(content); resizes {
		return d.dryRunResize(content, resize)
	}
	d.engine.Secrets.LearnFrom(d.snapshot.Ref, content)
	if err := d.checkConversions(); err != nil {
		return nil, err
	}
	changed := d.snapshot.Before
	changed.Content = content
	rendered, _ := changed.Render(d.snapshot.Before)
	managedFields, err := changed.Home.Note(d.snapshot.Live, rendered, undo.EmptyNote)
	if err != nil {
		return nil, err
	}
	return d.checkKept(d.patch(firstOperations(d.snapshot.Live, rendered, managedFields)))
}

func (d *dryRunner) patch(operations []cluster.Operation) (*unstructured.Unstructured, error) {
	options := cluster.WriteOptions{Manager: undo.PendingManager, DryRun: true}
	return d.observe(d.engine.Client.Patch(d.ctx, d.resource, d.snapshot.Ref.Namespace, d.snapshot.Ref.Name, operations, options))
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
	d.engine.Secrets.LearnFrom(d.snapshot.Ref, answer.Object)
	return answer, nil
}

// classify tells a refusal of the content from trouble with the cluster.
func classify(err error) error {
	if status, answered := cluster.Status(err); answered && cluster.IsRejection(err) {
		return planner.Refused(status)
	}
	return err
}
