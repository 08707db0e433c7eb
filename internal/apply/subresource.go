package apply

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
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
	return view, subresourceRunner{dryRunner: d, name: name}, nil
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
	d.notePermission(nil)
	return answer, nil
}

// subresourceError takes "not found" to be about the subresource. If the object itself is gone, the read that follows finds that.
func (d *dryRunner) subresourceError(name manifest.Subresource, err error) error {
	if err = d.observeError(err); apierrors.IsNotFound(err) {
		return problem.New(problem.Invalid, "this cluster serves no %s subresource for %s; see what kubectl patch --subresource offers there", name, d.resource.Name())
	}
	return err
}

// dryRunResize tries both parts of a change to a Pod's sizes, which change only through its resize subresource.
// It returns the Pod as the two would leave it together.
func (d *dryRunner) dryRunResize(resize undo.Resize, content map[string]any) (*unstructured.Unstructured, error) {
	resized, err := d.dryRunSubresource(manifest.Resize, resizeOperations(d.snapshot.Live, resize.To))
	if err != nil {
		return nil, err
	}
	rest, err := d.dryRunFirstWrite(resize.From.On(content))
	if err != nil {
		return nil, err
	}
	return &unstructured.Unstructured{Object: kinds.SizesOf(resized.Object).On(rest.Object)}, nil
}

// resizeOf returns the resize that some content asks of a snapshot's object, if any.
func resizeOf(snapshot planner.Snapshot, content map[string]any) (undo.Resize, bool) {
	if !kinds.IsPod(snapshot.Ref.GroupKind()) || !kinds.Resizes(snapshot.Live.Object, content) {
		return undo.Resize{}, false
	}
	return undo.Resize{From: kinds.SizesOf(snapshot.Live.Object), To: kinds.SizesOf(content)}, true
}

// dueResize returns the request that a Pod's pending note still asks for, or nil.
func dueResize(live *unstructured.Unstructured) ([]cluster.Operation, error) {
	if !kinds.IsPod(live.GroupVersionKind().GroupKind()) {
		return nil, nil
	}
	if sizes, due := undo.DueResize(live); due {
		return resizeOperations(live, sizes), nil
	}
	return nil, nil
}

func resizeOperations(pod *unstructured.Unstructured, sizes kinds.Sizes) []cluster.Operation {
	return []cluster.Operation{{Op: "add", Path: "/spec", Value: sizes.On(pod.Object)["spec"]}}
}

// subresourceRunner is the planner's Server for status or scale.
type subresourceRunner struct {
	*dryRunner
	name manifest.Subresource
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

// changesObject reports whether a plan writes to the object itself, and not only to a subresource.
func changesObject(plan planner.Plan) bool {
	return slices.ContainsFunc(plan.Steps, func(step *planner.Step) bool { return step.Changed && step.Direct == nil })
}

// nextDirectStep returns the first step whose direct write is still to be sent, or nil. It goes by the write, since a step may be a copy.
func (s *session) nextDirectStep() *planner.Step {
	for _, step := range s.Steps {
		if step.Changed && step.Direct != nil && !slices.ContainsFunc(s.sent, func(sent sentWrite) bool { return sent.step.Direct == step.Direct }) {
			return step
		}
	}
	return nil
}

// keepSentSteps puts the steps that have been sent into a new plan, which would call them unchanged.
// One that is not known to have landed counts only if the new plan finds nothing left to do.
func (s *session) keepSentSteps() {
	for _, sent := range s.sent {
		i := slices.IndexFunc(s.Steps, func(step *planner.Step) bool { return step.Subject == sent.step.Subject })
		if i >= 0 && (sent.landed || !s.Steps[i].Changed && s.Steps[i].Err == nil) {
			s.Steps[i] = sent.step
		}
	}
}

// writeDirectly makes a step's write to its subresource. It then reports stale, so that the loop reads the object and goes on with what is left.
func (s *session) writeDirectly(ctx context.Context, step *planner.Step) (stale bool, err error) {
	attempts := 0
	for _, sent := range s.sent {
		if sent.step.Subject == step.Subject {
			attempts++
		}
	}
	// The server does not say why a test has failed, so every other attempt guards by version, and hears the real reason.
	guard := guard{live: step.Direct.View, byContent: attempts%2 == 0 && !needsExactVersion(s.Plan)}
	options := cluster.WriteOptions{Manager: step.Identity.Manager, Subresource: endpointOf(s.Resource, step.Direct.Subresource)}
	_, err = s.engine.Client.Patch(ctx, s.Resource, s.Ref.Namespace, s.Ref.Name, directOperations(step.Direct, guard.byContent), options)
	switch reply := guard.interpret(err); reply {
	case landed, guardFailed:
		s.sent, s.state = append(s.sent, sentWrite{step: step, landed: reply == landed}), unplanned
		return true, nil
	case unanswered:
		s.Outcome = Unconfirmed
	}
	return false, err
}

// warnOfLoneWrites names the direct writes that have landed although the rest of the plan has not.
func (s *session) warnOfLoneWrites() {
	for _, sent := range s.sent {
		if sent.landed && s.Outcome != Written {
			s.engine.Announce(s.Ref, "the patch "+sent.step.Identity.Name+" has been written to its subresource, and stays")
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
	for _, key := range sets.List(sets.KeySet(before).Union(sets.KeySet(after))) {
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
