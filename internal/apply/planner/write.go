package planner

import (
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds/view"
)

// OfferNoUndo is the remedy for an undo record that cannot be stored.
const OfferNoUndo = "pass --no-undo, or annotate the patch with kpatch.io/undo: false, to patch without keeping the earlier values"

// write says how to bring the object to the state that a plan wants.
type write struct {
	// content is what to send, before the server's defaults and webhooks.
	content map[string]any
	// dryRunResult is what the server made of that content. It is nil until a dry run has passed.
	dryRunResult *unstructured.Unstructured
	// config is set when one server-side apply by applier gives the wanted content and owners.
	config  *unstructured.Unstructured
	applier string
}

// withoutOwners drops the largest part of a dry run's answer, since a run holds the plans of all its objects at once.
func withoutOwners(answer *unstructured.Unstructured) *unstructured.Unstructured {
	kept, metadata := maps.Clone(answer.Object), maps.Clone(view.Of(answer).Child("metadata"))
	delete(metadata, "managedFields")
	kept["metadata"] = map[string]any(metadata)
	return &unstructured.Unstructured{Object: kept}
}

// WithoutWrite returns the plan without what only its write needs, so that a large run can free that memory.
func (p Plan) WithoutWrite() Plan {
	p.write = write{}
	return p
}

// confirm has the server try the whole write, unless the last step has done so already.
func confirm(server Server, plan Plan) Plan {
	switch {
	case plan.Blocked() || !plan.Changes():
	case plan.Replaces:
		plan.Err = checkReplacement(server, plan)
	case plan.write.dryRunResult == nil:
		plan.write.dryRunResult, plan.Err = server.DryRunContent(plan.write.content)
	}
	if !plan.Blocked() && plan.write.dryRunResult != nil {
		plan.Err = plan.CheckRestored(plan.write.dryRunResult)
	}
	return plan
}

// ServerSideApply returns the configuration, record included, with which one manager can make the whole write.
// It is nil when the write takes two JSON patches instead: see PendingContent.
func (p Plan) ServerSideApply() (config *unstructured.Unstructured, manager string, err error) {
	record := p.After.Record(p.write.applier)
	// It cannot remove a copy of a record, nor write another patch's.
	if p.write.config == nil || record == nil || len(p.After.Untrusted) < len(p.Before.Untrusted) || p.After.OtherRecordsChanged(p.Before, record.Manager) {
		return nil, "", nil
	}
	config = p.write.config.DeepCopy()
	config.SetResourceVersion(p.Live.GetResourceVersion())
	key, text := p.After.Annotation(record.Manager, p.Before)
	return config, record.Manager, annotate(config.Object, key, text)
}

// PendingContent returns the content for the first of two JSON patches. It has a note of the owners that the second hands out.
// managedFields is nil unless that write has to carry them.
func (p Plan) PendingContent() (content map[string]any, managedFields []metav1.ManagedFieldsEntry, err error) {
	content, owners := p.toSend().Render(p.Before)
	stored := content
	if p.write.dryRunResult != nil {
		stored = p.write.dryRunResult.Object
	}
	resize, resizes := p.ResizeOf(content)
	if resizes {
		content = resize.From.On(content)
	}
	note, err := undo.PendingNote(p.Live, content, stored, owners, undo.RemovedBetween(p.Before, p.After))
	if resizes && err == nil {
		note, err = undo.WithResize(note, resize)
	}
	if err != nil {
		return nil, nil, err
	}
	managedFields, err = p.After.Home.Note(p.Live, content, note)
	return content, managedFields, err
}

// toSend returns the wanted state, with the content as it is before the server's defaults and webhooks.
func (p Plan) toSend() undo.State {
	wanted := p.After
	wanted.Content = p.write.content
	return wanted
}

func annotate(obj map[string]any, key, text string) error {
	return unstructured.SetNestedField(obj, text, "metadata", "annotations", key)
}
