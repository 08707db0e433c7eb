package apply

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

func (d *dryRunner) ReplicasPath() ([]string, error) {
	return d.engine.Client.Discovery.ReplicasPath(d.ctx, d.resource)
}

func (d *dryRunner) Subresource(name manifest.Subresource) (*unstructured.Unstructured, planner.Server, error) {
	view := d.snapshot.Live
	if name == manifest.Scale {
		var err error
		if view, err = d.engine.Client.GetSubresource(d.ctx, d.resource, view.GetNamespace(), view.GetName(), string(name)); err != nil {
			return nil, nil, d.subresourceError(name, err)
		}
	}
	return view, subresourceRunner{dryRunner: d, name: name, view: view}, nil
}

// endpointOf is empty for the status of a custom kind that has no such subresource, and so takes it in a write to the object itself.
func endpointOf(resource cluster.Resource, name manifest.Subresource) string {
	if name == manifest.Status && resource.HasStatusAsField() {
		return ""
	}
	return string(name)
}

// dryRunSubresource leaves the answer's version unchecked: the write that follows guards what it changes.
func (d *dryRunner) dryRunSubresource(name manifest.Subresource, operations []cluster.Operation) (*unstructured.Unstructured, error) {
	options := cluster.WriteOptions{Manager: undo.PendingManager, Subresource: endpointOf(d.resource, name), DryRun: true}
	answer, err := d.engine.Client.Patch(d.ctx, d.resource, d.snapshot.Ref.Namespace, d.snapshot.Ref.Name, operations, options)
	if err != nil {
		return nil, d.subresourceError(name, err)
	}
	return answer, nil
}

// subresourceError takes "not found" to be about the subresource. If the object itself is gone, the read that follows finds that.
func (d *dryRunner) subresourceError(name manifest.Subresource, err error) error {
	_, err = d.observe(nil, err)
	if apierrors.IsNotFound(err) {
		return problem.New(problem.Invalid, "this cluster serves no %s subresource for %s; see what kubectl patch --subresource offers there", name, d.resource.Name())
	}
	return err
}

// dryRunResize tries both parts of a change to a Pod's sizes, and returns the Pod as they would leave it together.
func (d *dryRunner) dryRunResize(content map[string]any, resize undo.Resize) (*unstructured.Unstructured, error) {
	resized, err := d.dryRunSubresource(manifest.Resize, resizeOperations(d.snapshot.Live, resize.To))
	if err != nil {
		return nil, err
	}
	rest, err := d.DryRunContent(resize.From.On(content))
	if err != nil {
		return nil, err
	}
	return &unstructured.Unstructured{Object: kinds.SizesOf(resized.Object).On(rest.Object)}, nil
}

func resizeOperations(pod *unstructured.Unstructured, sizes kinds.Sizes) []cluster.Operation {
	return []cluster.Operation{{Op: "add", Path: "/spec", Value: sizes.On(pod.Object)["spec"]}}
}

// subresourceRunner is the planner's Server for status or scale.
type subresourceRunner struct {
	*dryRunner
	name manifest.Subresource
	view *unstructured.Unstructured
}

func (s subresourceRunner) Schema() (typed.ParseableType, error) {
	if s.name == manifest.Scale {
		return typed.DeducedParseableType, nil
	}
	return s.dryRunner.Schema()
}

func (s subresourceRunner) DryRunContent(content map[string]any) (*unstructured.Unstructured, error) {
	section := planner.SectionOf(s.name)
	return s.dryRunSubresource(s.name, []cluster.Operation{{Op: "add", Path: "/" + section, Value: content[section]}})
}

// sentWrite is a step whose direct write has been sent. Unless it has landed, its guard has refused it.
type sentWrite struct {
	step   *planner.Step
	landed bool
}

// writeDirectly makes a step's write to its subresource. It then reports stale, so that the loop reads the object and goes on with what is left.
func (e Engine) writeDirectly(ctx context.Context, r Result, step *planner.Step) (Result, bool) {
	w, attempts := step.DirectWrite(), 0
	for _, sent := range r.sent {
		if sent.step.Subject == step.Subject {
			attempts++
		}
	}
	// The server does not say why a test has failed, so every other attempt guards by version, and hears the real reason.
	guard := guard{live: w.View, byContent: attempts%2 == 0 && !r.NeedsExactVersion()}
	options := cluster.WriteOptions{Manager: w.Manager, Subresource: endpointOf(r.Resource, w.Subresource)}
	_, err := e.Client.Patch(ctx, r.Resource, r.Ref.Namespace, r.Ref.Name, directOperations(w, guard.byContent), options)
	if err != nil && !guard.refused(err) {
		if !isCertainlyUnwritten(err) {
			r.Outcome = Unconfirmed
		}
		return r.failed(err), false
	}
	// Even a refusal may be the answer to a retry that has met the first sending.
	r.sent, r.footing = append(slices.Clip(r.sent), sentWrite{step: step, landed: err == nil}), unplanned
	return r, true
}

// warnOfLoneWrites names the direct writes that have landed although the rest of the plan has not.
func (e Engine) warnOfLoneWrites(r Result) {
	for _, sent := range r.sent {
		if sent.landed && r.Outcome != Written {
			e.Announce(r.Ref, "the patch "+sent.step.Identity.Name+" has been written to its subresource, and stays")
		}
	}
}

// directOperations changes only the keys that differ. With byContent it tests only those, so that a controller which keeps
// writing others, as a kubelet does, cannot starve the write.
func directOperations(w *planner.DirectWrite, byContent bool) []cluster.Operation {
	operations := []cluster.Operation{{Op: "test", Path: "/metadata/uid", Value: w.View.GetUID()}}
	section := planner.SectionOf(w.Subresource)
	if !byContent || w.View.Object[section] == nil {
		return guard{live: w.View}.around(cluster.Operation{Op: "add", Path: "/" + section, Value: w.After[section]})
	}
	before, _ := w.Before[section].(map[string]any)
	after, _ := w.After[section].(map[string]any)
	for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))))) {
		if fields.Equal(before[key], after[key]) {
			continue
		}
		// A test for null passes where the key is absent.
		pointer := "/" + section + "/" + pointerEscaper.Replace(key)
		change := cluster.Operation{Op: "add", Path: pointer, Value: after[key]}
		if after[key] == nil {
			change.Op = "remove"
		}
		operations = append(operations, cluster.Operation{Op: "test", Path: pointer, Value: before[key]}, change)
	}
	return operations
}
