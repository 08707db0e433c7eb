package apply

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/fields"
)

// This file turns a plan into what is sent: one server-side apply, or two JSON patches.

// applyConfiguration returns the configuration, record included, with which one manager can make the whole write.
// It is nil when the write takes two JSON patches instead.
func applyConfiguration(plan planner.Plan) (*unstructured.Unstructured, error) {
	manager := plan.Write.Applier
	// A server-side apply cannot remove a copy of a record, nor write another patch's.
	if plan.Write.Config == nil || plan.After.Record(manager) == nil ||
		len(plan.After.Untrusted) < len(plan.Before.Untrusted) || plan.After.OtherRecordsChanged(plan.Before, manager) {
		return nil, nil
	}
	config := plan.Write.Config.DeepCopy()
	config.SetResourceVersion(plan.Live.GetResourceVersion())
	key, text := plan.After.Annotation(manager, plan.Before)
	return config, unstructured.SetNestedField(config.Object, text, "metadata", "annotations", key)
}

// pendingContent returns the content for the first of two JSON patches. It has a note of the owners that the second hands out.
// A Pod's new sizes are held back in the note too, for a request to its resize subresource in between.
// managedFields is nil unless the first write has to carry them.
func pendingContent(plan planner.Plan) (content map[string]any, managedFields []metav1.ManagedFieldsEntry, err error) {
	content, owners := toSend(plan).Render(plan.Before)
	stored := content
	if plan.Write.Answer != nil {
		stored = plan.Write.Answer.Object
	}
	resize, resizes := resizeOf(plan.Snapshot, content)
	if resizes {
		content = resize.From.On(content)
	}
	note, err := undo.PendingNote(plan.Live, content, stored, owners, undo.RemovedBetween(plan.Before, plan.After))
	if resizes && err == nil {
		note, err = undo.WithResize(note, resize)
	}
	if err != nil {
		return nil, nil, err
	}
	managedFields, err = plan.After.Home.Note(plan.Live, content, note)
	return content, managedFields, err
}

// toSend returns the wanted state, with the content as it is before the server's defaults and webhooks.
func toSend(plan planner.Plan) undo.State {
	wanted := plan.After
	wanted.Content = plan.Write.Content
	return wanted
}

// firstOperations is the first of two writes, or its dry run. It leads from an object to the wanted content.
func firstOperations(live *unstructured.Unstructured, wanted map[string]any, managedFields []metav1.ManagedFieldsEntry) []cluster.Operation {
	from, to := sections(live.Object), sections(wanted)
	operations := []cluster.Operation{}
	for _, pointer := range slices.Sorted(maps.Keys(to)) {
		if !fields.Equal(from[pointer], to[pointer]) {
			operations = append(operations, cluster.Operation{Op: "add", Path: pointer, Value: to[pointer]})
		}
	}
	for _, pointer := range slices.Sorted(maps.Keys(from)) {
		if _, kept := to[pointer]; !kept {
			// Adding first keeps the removal from failing, and hiding a stale version, when another writer was quicker.
			operations = append(operations, cluster.Operation{Op: "add", Path: pointer, Value: ""}, cluster.Operation{Op: "remove", Path: pointer})
		}
	}
	if managedFields != nil {
		operations = append(operations, cluster.Operation{Op: "add", Path: "/metadata/managedFields", Value: managedFields})
	}
	return operations
}

// secondOperations is the second of two writes, which sets the owners and deletes the note of them.
func secondOperations(home undo.Home, live *unstructured.Unstructured) ([]cluster.Operation, error) {
	entries, noteKey, err := home.Finish(live, metav1.Now())
	operations := []cluster.Operation{{Op: "add", Path: "/metadata/managedFields", Value: entries}}
	if noteKey != "" {
		operations = append(operations, cluster.Operation{Op: "remove", Path: "/metadata/annotations/" + pointerEscaper.Replace(noteKey)})
	}
	return operations, err
}

// sections splits an object's content at the top, and inside metadata, into the parts that a JSON patch replaces whole.
func sections(obj map[string]any) map[string]any {
	parts := map[string]any{}
	for key, v := range undo.ContentOf(&unstructured.Unstructured{Object: obj}) {
		parts["/"+pointerEscaper.Replace(key)] = v
	}
	metadata, _ := obj["metadata"].(map[string]any)
	for key := range parts["/metadata"].(map[string]any) {
		if v, found := metadata[key]; found {
			parts["/metadata/"+key] = v
		}
	}
	delete(parts, "/metadata")
	return parts
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")
