package capture

import (
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/expand"
)

// ContentOf returns a copy of what patches see of a manifest.
// A key with no value is left out where the server leaves it out. In a custom resource, null may be a value.
func ContentOf(manifest *unstructured.Unstructured) map[string]any {
	content := runtime.DeepCopyJSON(undo.ContentOf(manifest))
	if object.RefOf(manifest).IsSecret() {
		expand.EncodeStringData(content)
	}
	fields.Delete(content, fields.At("metadata", "annotations", object.LastApplied))
	dropNulls(content["metadata"])
	if kinds.IsBuiltin(manifest.GroupVersionKind().GroupKind()) {
		dropNulls(content)
	}
	return content
}

func dropNulls(v any) {
	content, _ := v.(map[string]any)
	maps.DeleteFunc(content, func(_ string, part any) bool { return part == nil })
	for _, part := range content {
		dropNulls(part)
	}
	for _, entry := range fields.Holding(v).Entries() {
		dropNulls(entry)
	}
}

// Declared returns a manifest's content as the server would store it, but for its defaults: with quantities respelt,
// and without the zero values and unknown fields that it drops.
func Declared(manifest *unstructured.Unstructured, schema fields.Schema) map[string]any {
	content := ContentOf(manifest)
	decoded, dropsZeros := content, kinds.IsBuiltin(manifest.GroupVersionKind().GroupKind())
	if typed, err := scheme.Scheme.New(manifest.GroupVersionKind()); err == nil && runtime.DefaultUnstructuredConverter.FromUnstructured(content, typed) == nil {
		if encoded, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed); err == nil {
			decoded, dropsZeros = encoded, false
		}
	}
	content, _ = stored(schema.Root(), content, decoded, dropsZeros).(map[string]any)
	schema.FillKeys(content)
	return content
}

// stored returns the parts of decoded that a manifest has written, and that the schema knows.
// dropsZeros is set for a built-in kind that has no Go type here to say which zero values are kept.
func stored(t fields.Type, written, decoded any, dropsZeros bool) any {
	switch written := written.(type) {
	case map[string]any:
		content := map[string]any{}
		for key, part := range written {
			// A map of strings, such as labels, keeps an empty one.
			isDropped := dropsZeros && (part == false || part == "") && !t.Field("").IsScalar()
			if value := fields.Holding(decoded).Key(key).Value; value != nil && !t.Field(key).IsUndeclared() && !isDropped {
				content[key] = stored(t.Field(key), part, value, dropsZeros)
			}
		}
		return content
	case []any:
		list := make([]any, 0, len(written))
		for i, entry := range fields.Holding(decoded).Entries() {
			list = append(list, stored(t.Entry(), written[i], entry, dropsZeros))
		}
		return list
	}
	return decoded
}
