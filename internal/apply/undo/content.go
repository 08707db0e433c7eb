package undo

import (
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

// isContent reports whether a path belongs to State.Content.
func isContent(path fields.Path) bool {
	names := append(path.Steps(), "", "", "")[:3]
	for i, step := range names {
		names[i] = strings.TrimPrefix(step, "f:")
	}
	switch names[0] {
	case "", "apiVersion", "kind", "status":
		return false
	case "metadata":
		bookkeeping := names[1] == "annotations" && (names[2] == "" || isBookkeeping(names[2]))
		return names[1] != "" && isContentMetadata(names[1]) && !bookkeeping
	}
	return true
}

func isContentMetadata(key string) bool {
	return key != "name" && key != "namespace" && !object.IsServerMetadata(key)
}

func isBookkeeping(key string) bool {
	return strings.HasPrefix(key, object.UndoPrefix) || object.IsControllerAnnotation(key)
}

// ContentOf returns what State.Content would be. It shares memory with obj.
func ContentOf(obj *unstructured.Unstructured) map[string]any {
	content := maps.Clone(obj.Object)
	maps.DeleteFunc(content, func(key string, _ any) bool { return key == "apiVersion" || key == "kind" || key == "status" })
	metadata := copyOf(content["metadata"])
	maps.DeleteFunc(metadata, func(key string, _ any) bool { return !isContentMetadata(key) })
	// The map is always there, since a record keeps it alive.
	annotations := copyOf(metadata["annotations"])
	maps.DeleteFunc(annotations, func(key string, _ any) bool { return isBookkeeping(key) })
	content["metadata"], metadata["annotations"] = metadata, annotations
	return content
}

func copyOf(v any) map[string]any {
	copied := map[string]any{}
	if content, ok := v.(map[string]any); ok {
		maps.Copy(copied, content)
	}
	return copied
}
