package planner

import (
	"fmt"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/object"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/undo"
	"kpatch.io/kpatch/internal/view"
)

// OfferNoUndo is the remedy for an undo record that cannot be stored.
const OfferNoUndo = "pass --no-undo to patch without keeping the earlier values"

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
	return plan
}

// ServerSideApply returns the configuration, record included, with which one manager can make the whole write.
// It is nil when the write takes two JSON patches instead: see PendingContent.
func (p Plan) ServerSideApply() (config *unstructured.Unstructured, manager string, err error) {
	record := p.After.Record(p.write.applier)
	if p.write.config == nil || record == nil {
		return nil, "", nil
	}
	config = p.write.config.DeepCopy()
	config.SetResourceVersion(p.Live.GetResourceVersion())
	return config, record.Manager, annotate(config.Object, undo.AnnotationKey(record.Manager), record.Annotation())
}

// PendingContent returns the content for the first of two JSON patches. It has a note of the owners that the second hands out.
func (p Plan) PendingContent() (map[string]any, error) {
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
		return nil, err
	}
	return content, annotate(content, undo.PendingKey, note)
}

// toSend returns the wanted state, with the content as it is before the server's defaults and webhooks.
func (p Plan) toSend() undo.State {
	wanted := p.After
	wanted.Content = p.write.content
	return wanted
}

// CheckSize returns the plan with an error if its records do not fit in the object's annotations, and with a warning if they crowd them.
func (p Plan) CheckSize() Plan {
	const limit = validation.TotalAnnotationSizeLimitB
	after, _ := p.After.Render(p.Before)
	largest := after
	if p.write.config == nil {
		if largest, p.Err = p.PendingContent(); p.Err != nil {
			return p
		}
	}
	grown, left := annotationsSize(after, object.UndoPrefix)-annotationsSize(p.Live.Object, object.UndoPrefix), limit-annotationsSize(after, "")
	switch {
	case annotationsSize(largest, "") > limit:
		p.Err = problem.New(problem.Invalid, "the undo record does not fit: an object's annotations hold %d KiB in all; %s", limit>>10, OfferNoUndo)
	case grown > left/2:
		return p.withWarning(0, fmt.Sprintf("the undo record takes %d KiB, and leaves %d KiB of the %d KiB that annotations hold; a client-side "+
			"kubectl apply keeps a copy of the whole object there, and fails if that does not fit; to avoid that, %s", grown>>10, left>>10, limit>>10, OfferNoUndo))
	}
	return p
}

// annotationsSize counts the annotations with a prefix, as the server does.
func annotationsSize(content map[string]any, prefix string) int {
	size := 0
	for key, v := range view.Map(content).Child("metadata", "annotations") {
		if text, _ := v.(string); strings.HasPrefix(key, prefix) {
			size += len(key) + len(text)
		}
	}
	return size
}

func annotate(obj map[string]any, key, text string) error {
	return unstructured.SetNestedField(obj, text, "metadata", "annotations", key)
}
