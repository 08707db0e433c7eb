package expand

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
)

// expandAsKubectl evaluates a patch with the library that the API server has for its type, and describes what that changed.
func (in Input) expandAsKubectl() (Result, error) {
	whole := in.wholeObject()
	patched, warnings, err := in.patchWholeObject(whole)
	if err != nil {
		return Result{}, err
	}
	if isTooLarge(patched) {
		return Result{}, errTooLarge
	}
	dropNullKeys(in.Schema.Root(), patched)
	named := namedByFields(in.Patch.Type, in.Schema.Root(), "", in.Patch.Body, false)
	if in.Patch.Type == manifest.JSONPatch {
		named = namedByOperations(in.Patch.Operations(), in.Schema.Root(), patched)
	}
	result := Result{Warnings: warnings}
	if result.Renames, err = in.renames(whole, patched); err != nil {
		return Result{}, err
	}
	if result.Content, err = in.contentOf(whole, patched); err != nil {
		return Result{}, err
	}
	c := newChange(named, in.Schema.KeysOf)
	plain, owned := c.describe(in.Schema.Root(), "", fields.Holding(in.Base), fields.Holding(result.Content))
	if err := errors.Join(c.faults...); err != nil {
		return Result{}, err
	}
	if in.Patch.Type != manifest.JSONPatch {
		outcome := in.pair(in.Patch.Body, result.Content)
		// A merge patch replaces the list, and so adds no container beside another.
		if err := outcome.refuse(in.locate, pairing.misspeltContainer); err != nil && in.Patch.Type == manifest.StrategicPatch {
			return Result{}, err
		}
		result.Warnings = append(result.Warnings, outcome.warnings(pairing.emptyValueWarnings, pairing.emptiedMapWarnings)...)
		if in.warnsOfNoMatch(result.Content) {
			result.Warnings = append(result.Warnings, outcome.unmatchedRemovals()...)
		}
	}
	result.Fields, result.Intent = mapOf(plain.Value), c.intent
	maps.Copy(result.Edits, in.Edits)
	result.Digest = withOutcome(Digest(in.Patch, in.Object.GetAPIVersion()), []any{result.Fields, c.discarded})
	result.Set, err = in.Schema.Paths(mapOf(owned.Value))
	return result, err
}

// patchWholeObject recovers because both libraries panic on some malformed patches, which the server answers with a 500.
func (in Input) patchWholeObject(whole map[string]any) (patched map[string]any, warnings []string, err error) {
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("this is not a valid %s patch; check that its keys, paths and directives hold plain values", in.Patch.Type)
		}
	}()
	switch in.Patch.Type {
	case manifest.StrategicPatch:
		patched, err = in.mergeStrategically(runtime.DeepCopyJSON(whole))
		warnings = dropUnreadDirectives(place{schema: in.Schema.Root(), base: fields.Holding(patched)})
	case manifest.JSONPatch:
		run := operationRun{Input: in}
		patched, err = run.all(whole)
		warnings = run.warnings
	default:
		patched, err = mergePatch(whole, in.Patch.Body)
	}
	return patched, warnings, err
}

// dropNullKeys removes each null from the fields that identify a list's entry, such as a port's protocol.
// The libraries leave it in a new entry, where the server reads it as absent, and so tracks the entry by the default.
func dropNullKeys(t fields.Type, v any) {
	switch v := v.(type) {
	case map[string]any:
		for key, part := range v {
			dropNullKeys(t.Field(key), part)
		}
	case []any:
		for _, entry := range v {
			maps.DeleteFunc(mapOf(entry), func(key string, part any) bool { return part == nil && slices.Contains(t.Keys(), key) })
			dropNullKeys(t.Entry(), entry)
		}
	}
}

func mergePatch(whole, patch map[string]any) (map[string]any, error) {
	merged, err := jsonpatch.MergePatch([]byte(fields.JSON(whole)), []byte(fields.JSON(patch)))
	if err != nil {
		return nil, err
	}
	return decodeObject(merged)
}

func decodeObject(text json.RawMessage) (map[string]any, error) {
	var decoded map[string]any
	if utiljson.Unmarshal(text, &decoded) != nil || decoded == nil {
		return nil, errors.New("the patch does not leave an object; give each operation the path of a field, such as /spec/replicas")
	}
	return decoded, nil
}

// readOnlyFields lists the parts of an object that are not content, such as its name. A JSON patch may read them, and no patch changes them.
func (in Input) readOnlyFields(obj map[string]any) []fields.Path {
	paths := []fields.Path{fields.At("apiVersion"), fields.At("kind"), fields.At("metadata", "name"), fields.At("metadata", "namespace")}
	if _, isContent := in.Base["status"]; !isContent {
		paths = append(paths, fields.At("status"))
	}
	metadata := mapOf(obj["metadata"])
	for key := range metadata {
		if object.IsServerMetadata(key) {
			paths = append(paths, fields.At("metadata", key))
		}
	}
	for key := range mapOf(metadata["annotations"]) {
		if strings.HasPrefix(key, object.UndoPrefix) || object.IsControllerAnnotation(key) {
			paths = append(paths, fields.At("metadata", "annotations", key))
		}
	}
	return slices.DeleteFunc(paths, func(path fields.Path) bool { return fields.ValueAt(in.Base, path).Present })
}

// wholeObject returns Base with the read-only fields. The owners and the undo records are left out: they are large, and tell of the patch itself.
func (in Input) wholeObject() map[string]any {
	whole := runtime.DeepCopyJSON(in.Base)
	for _, path := range in.readOnlyFields(in.Object.Object) {
		isOwn := path == fields.At("metadata", "managedFields") || strings.HasPrefix(path.Last(), "f:"+object.UndoPrefix)
		if found := fields.ValueAt(in.Object.Object, path); found.Present && !isOwn {
			fields.Put(whole, path, found.Value)
		}
	}
	return whole
}

// contentOf takes the read-only fields out of a patched object, and changes that object.
func (in Input) contentOf(whole, patched map[string]any) (map[string]any, error) {
	for _, path := range slices.Sorted(slices.Values(in.readOnlyFields(patched))) {
		before, after := fields.ValueAt(whole, path), fields.ValueAt(patched, path)
		switch {
		case after.Value == nil || after.Equal(before) || in.mayRename(path):
		case path == fields.At("status"):
			return nil, &fields.PathError{Path: path, Reason: "the server ignores this change; pass --subresource status to patch it"}
		default:
			return nil, &fields.PathError{Path: path, Reason: "no patch can change this; leave the operation out"}
		}
		fields.Delete(patched, path)
	}
	// Base has these two maps even when they are empty, and on the server they still hold read-only fields, so a patch cannot remove them.
	for _, path := range []fields.Path{fields.At("metadata"), fields.At("metadata", "annotations")} {
		if fields.ValueAt(in.Base, path).Present && fields.ValueAt(patched, path).Value == nil {
			fields.Put(patched, path, map[string]any{})
		}
	}
	if object.RefOf(in.Object).IsSecret() {
		EncodeStringData(patched)
	}
	return patched, nil
}

// EncodeStringData does what the server does with a Secret's stringData. What is no string stays, for the schema to refuse.
func EncodeStringData(secret map[string]any) {
	plain, isMap := secret[secretStringData].(map[string]any)
	maps.DeleteFunc(plain, func(key string, v any) bool {
		text, isText := v.(string)
		return v == nil || isText && fields.Put(secret, fields.At(secretData, key), base64.StdEncoding.EncodeToString([]byte(text)))
	})
	if isMap && len(plain) == 0 {
		delete(secret, secretStringData)
	}
}

// mapOf returns v if it is a map, and otherwise an empty one.
func mapOf(v any) map[string]any {
	if content, isMap := v.(map[string]any); isMap {
		return content
	}
	return map[string]any{}
}
