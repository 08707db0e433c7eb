// Package expand turns a patch, and an object as it would be without that patch, into plain fields.
// Whatever form a patch has, the rest of kpatch sees only those fields. Nothing in it uses the network.
package expand

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/manifest"
)

// Input is one patch and one object. Expand changes none of it.
type Input struct {
	Patch *manifest.Patch
	// Object is the object as it was read. It gives the kind, and what Base leaves out, such as the name.
	Object *unstructured.Unstructured
	// Base is the object's content as it would be without the patch.
	Base map[string]any
	// Live is its content as it is. List entries that it already has keep their order.
	Live   map[string]any
	Schema fields.Schema
	// Edits take the place of the patch's own edits, once a dry run has shown how the server spells them.
	Edits map[fields.Path]fields.Edit
}

// Result is what a patch means for one object.
type Result struct {
	// Content is Base with the patch in it, before the server's defaults.
	Content map[string]any
	fields.Intent
	// Fields is the patch in plain terms: values, nulls, and $patch: merge, replace or delete.
	Fields map[string]any
	// Digest identifies the patch and, if it depends on the object, what it came to.
	Digest   string
	Warnings []string
}

// Expand evaluates a patch. Its errors have a class, and point to a line of the patch.
func Expand(in Input) (Result, error) {
	result := Result{Fields: in.Patch.Body, Digest: Digest(in.Patch, in.Object.GetAPIVersion())}
	var err error
	if result.Content, result.Intent, err = in.Schema.Merge(result.Fields, in.Base, in.Live, in.Edits); err != nil {
		return Result{}, in.explain(err)
	}
	return result, nil
}

// IsPlain reports whether server-side apply does to this content all that Expand would, so that no schema is needed.
func IsPlain(patch *manifest.Patch, _ map[string]any) bool {
	return !DependsOnObject(patch) && !fields.HasDirective(patch.Body)
}

// DependsOnObject reports whether a patch may come to other fields on another object. Its record alone then cannot show
// that it is in place: it has to be expanded again, and Result.Digest compared with the recorded one.
func DependsOnObject(*manifest.Patch) bool { return false }
