package apply

import (
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/fields"
)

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

// operationsFor leads from an object to the wanted content.
func operationsFor(live, wanted map[string]any) []cluster.Operation {
	from, to := sections(live), sections(wanted)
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
	return operations
}

// firstOperations is the first of two writes, or its dry run.
func firstOperations(live *unstructured.Unstructured, content map[string]any, managedFields []metav1.ManagedFieldsEntry) []cluster.Operation {
	operations := operationsFor(live.Object, content)
	if managedFields != nil {
		operations = append(operations, cluster.Operation{Op: "add", Path: "/metadata/managedFields", Value: managedFields})
	}
	return operations
}

// guard keeps a write from landing on another object than the one that was read.
type guard struct {
	live *unstructured.Unstructured
	// byContent lets status change meanwhile, so that a busy object cannot starve the write.
	byContent bool
}

// guardFor guards by version at first, and after two stale versions by content. The server does not say why a test of
// content has failed, so every other attempt goes back to the version, and hears the real reason.
func guardFor(plan planner.Plan, live *unstructured.Unstructured, attempt int) guard {
	return guard{live: live, byContent: attempt%2 == 0 && attempt >= 2 && fields.TracksOwners(live) && !plan.NeedsExactVersion()}
}

func (g guard) around(operations ...cluster.Operation) []cluster.Operation {
	if !g.byContent {
		return append([]cluster.Operation{{Op: "replace", Path: "/metadata/resourceVersion", Value: g.live.GetResourceVersion()}}, operations...)
	}
	var tests []cluster.Operation
	for _, key := range []string{"uid", "managedFields"} {
		v, _ := fields.Lookup(g.live.Object, fields.At("metadata", key))
		tests = append(tests, cluster.Operation{Op: "test", Path: "/metadata/" + key, Value: v})
	}
	for pointer, v := range sections(g.live.Object) {
		tests = append(tests, cluster.Operation{Op: "test", Path: pointer, Value: v})
	}
	return append(tests, operations...)
}

// refused reports whether the object was not as the guard expected.
func (g guard) refused(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsNotFound(err) || g.byContent && apierrors.IsInvalid(err)
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")
