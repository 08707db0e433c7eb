package render

import (
	"encoding/base64"
	"maps"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/expand"
)

// helmFilename is how Helm 4 finds a manifest's template again. Helm removes it before the cluster sees it.
const helmFilename = "postrenderer.helm.sh/postrender-filename"

const (
	secretData       = "data"
	secretStringData = "stringData"
)

// contentOf returns a copy of the part of a manifest that patches see, in the form that a cluster would store.
func contentOf(obj *unstructured.Unstructured) map[string]any {
	content := runtime.DeepCopyJSON(undo.ContentOf(obj))
	delete(view.Map(content).Child("metadata", "annotations"), helmFilename)
	if object.RefOf(obj).IsSecret() {
		expand.EncodeStringData(content)
	}
	return content
}

// manifestWith is the reverse of contentOf: it returns an object's manifest with other content, and takes that content apart.
func manifestWith(obj *item, content map[string]any) map[string]any {
	original, written := contentOf(obj.Unstructured), view.Map(obj.written)
	if object.RefOf(obj.Unstructured).IsSecret() {
		original[secretStringData] = nil
		restoreStringData(content, written)
	}
	metadata := withHidden(view.Map(content).Child("metadata"), view.Map(original).Child("metadata"), written.Child("metadata"))
	metadata["annotations"] = withHidden(view.Map(content).Child("metadata", "annotations"),
		view.Map(original).Child("metadata", "annotations"), written.Child("metadata", "annotations"))
	restoreEmpty(metadata, written.Child("metadata"), "annotations")
	content["metadata"] = metadata
	restoreEmpty(content, written, "metadata")
	return withHidden(content, original, written)
}

// withHidden returns a patched map with the keys that its manifest has, and that the patches did not get to see.
func withHidden(patched, seen, written map[string]any) map[string]any {
	whole := map[string]any{}
	maps.Copy(whole, patched)
	for key, v := range written {
		if _, wasSeen := seen[key]; !wasSeen {
			whole[key] = v
		}
	}
	return whole
}

// restoreEmpty spells a map with nothing in it as the manifest does: absent, null or {}.
func restoreEmpty(patched, written map[string]any, key string) {
	if !fields.IsEmpty(patched[key]) {
		return
	}
	delete(patched, key)
	if v, given := written[key]; given && fields.IsEmpty(v) {
		patched[key] = v
	}
}

// restoreStringData moves each key of a Secret back to stringData if the manifest has it there.
func restoreStringData(secret map[string]any, written view.Map) {
	data, plain := view.Map(secret).Child(secretData), map[string]any{}
	for key, v := range written.Child(secretStringData) {
		encoded, stays := data[key].(string)
		decoded, err := base64.StdEncoding.DecodeString(encoded)
		switch {
		case v == nil && !stays:
			plain[key] = nil
		case stays && err == nil && utf8.Valid(decoded):
			plain[key] = string(decoded)
			delete(data, key)
			if shadowed, given := written.Child(secretData)[key]; given {
				data[key] = shadowed
			}
		}
	}
	secret[secretStringData] = plain
	restoreEmpty(secret, written, secretStringData)
	restoreEmpty(secret, written, secretData)
}
