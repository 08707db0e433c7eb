package expand

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

func init() {
	// The library has no other way to bound what copy adds. The API server sets the same limit.
	jsonpatch.AccumulatedCopySizeLimit = maxObjectBytes
}

// operationRun applies the operations of one JSON patch.
type operationRun struct {
	Input
	operations []manifest.Operation
	encoded    jsonpatch.Patch
	warnings   []string
}

func (r *operationRun) all(whole map[string]any) (map[string]any, error) {
	r.operations = r.Patch.Operations()
	readOnly := r.readOnlyFields(r.Object.Object)
	for _, o := range r.operations {
		if path := fields.At(manifest.SplitPointer(o.Path)...); o.Op == "remove" && !r.mayRename(path) && slices.ContainsFunc(readOnly, path.Within) {
			r.warnings = append(r.warnings, fmt.Sprintf("remove %s: ignored, as this is not the patch's to remove", o.Path))
		}
	}
	var err error
	if r.encoded, err = jsonpatch.DecodePatch([]byte(fields.JSON(r.operations))); err != nil {
		return nil, err
	}
	patched, err := r.apply([]byte(fields.JSON(whole)), 0, len(r.operations))
	if err != nil {
		return nil, err
	}
	return decodeObject(patched)
}

// apply makes the operations from first up to end. The library does not say which one failed, so a failure is found by halving.
func (r *operationRun) apply(document json.RawMessage, first, end int) (json.RawMessage, error) {
	patched, err := r.encoded[first:end].Apply(document)
	_, copiedTooMuch := errors.AsType[*jsonpatch.AccumulatedCopySizeError](err)
	switch {
	case copiedTooMuch || len(patched) > 2*maxObjectBytes:
		copying := slices.IndexFunc(r.operations[first:end], func(o manifest.Operation) bool { return o.Op == "copy" })
		return nil, problem.At(r.operations[first+max(copying, 0)].At, problem.Invalid, "%w", errTooLarge)
	case err == nil || first == end:
		return patched, err
	case end-first == 1:
		return document, r.explainFailure(document, r.operations[first])
	}
	middle := (first + end) / 2
	if document, err = r.apply(document, first, middle); err != nil {
		return nil, err
	}
	return r.apply(document, middle, end)
}

// explainFailure says why the library refuses an operation. It returns nil for the removal of a key that is absent.
func (r *operationRun) explainFailure(document json.RawMessage, o manifest.Operation) error {
	whole, err := decodeObject(document)
	if err != nil {
		return err
	}
	fail := func(class problem.Class, pointer, reason string) error {
		return problem.At(o.At, class, "%s %s: %s", o.Op, pointer, reason)
	}
	end := follow(r.Schema.Root(), whole, o.Path)
	switch _, inMap := end.value.(map[string]any); {
	case o.Op == "test" && len(end.missing) == 0:
		return fail(problem.Conflict, o.Path, "the object has another value here; look at it, and change the test or leave it out")
	case o.Op == "test":
		return fail(problem.Conflict, o.Path, end.explain())
	case o.Op == "remove" && inMap && (len(end.missing) == 1 || len(end.missing) == 2 && isMapOfScalars(end.schema.Field(end.missing[0]))):
		// The second is a key of a map such as labels, which the server drops with its last key.
		if name := end.missing[0]; end.schema.Field(name).IsUndeclared() {
			r.warnings = append(r.warnings, fmt.Sprintf("remove %s: unknown field%s, so nothing is removed", o.Path, end.suggest()))
		} else if r.warnsOfNoMatch(r.Base) {
			r.warnings = append(r.warnings, fmt.Sprintf("remove %s: is not there, so it is not removed%s", o.Path, end.suggest()))
		}
		return nil
	}
	if source := follow(r.Schema.Root(), whole, o.From); len(source.missing) > 0 {
		return fail(problem.Invalid, "from "+o.From, source.explain())
	}
	if len(end.missing) == 0 {
		return fail(problem.Invalid, o.Path, "cannot be done here; an operation needs the path of a field, and a field cannot move into itself")
	}
	return fail(problem.Invalid, o.Path, end.explain())
}

func isMapOfScalars(t fields.Type) bool { return t.HasAnyKeys() && t.Field("").IsScalar() }

// pointerEnd is how far a JSON pointer leads in an object.
type pointerEnd struct {
	// reached is the part of the pointer that exists, and missing holds the steps after it.
	reached string
	missing []string
	value   any
	schema  fields.Type
	// path is the last field on the way. It is the end itself unless isInside is set: the end lies inside an atomic value.
	path     fields.Path
	isInside bool
}

func follow(root fields.Type, whole map[string]any, pointer string) pointerEnd {
	end := pointerEnd{missing: manifest.SplitPointer(pointer), value: whole, schema: root}
	for _, spelt := range strings.Split(pointer, "/")[1:] {
		step, entries := end.missing[0], fields.Holding(end.value).Entries()
		index, err := strconv.Atoi(step)
		switch child := fields.Holding(end.value).Key(step); {
		case child.Present:
			end.isInside = end.isInside || !end.schema.MergesKeys()
			if !end.isInside {
				end.path = end.path.Field(step)
			}
			end.value, end.schema = child.Value, end.schema.Field(step)
		case err == nil && index >= -len(entries) && index < len(entries):
			// The library counts a negative index from the end.
			entry := entries[(index+len(entries))%len(entries)]
			end.isInside = end.isInside || !end.schema.MergesEntries()
			if !end.isInside {
				end.path = end.schema.EntryPath(end.path, entry)
			}
			end.value, end.schema = entry, end.schema.Entry()
		default:
			return end
		}
		end.reached, end.missing = end.reached+"/"+spelt, end.missing[1:]
	}
	return end
}

// explain says why a pointer leads nowhere, and what to do about it.
func (end pointerEnd) explain() string {
	where, step := end.reached, end.missing[0]
	if where == "" {
		where = "the object"
	}
	switch v := end.value.(type) {
	case []any:
		if _, err := strconv.Atoi(step); err != nil && step != "-" {
			return fmt.Sprintf("%s is a list, so the next step is an index, counted from 0; to find an entry by its name, write the patch as fields", where)
		}
		return fmt.Sprintf("the index is past the end of %s, whose length is %d; count from 0, or use add with - to append", where, len(v))
	case string:
		return fmt.Sprintf("%s is a string, and a path cannot lead into its text; edit it with $yaml, $json or $lines, or write ~1 for a / inside a key", where)
	case map[string]any:
		switch {
		case isMapOfScalars(end.schema) && len(end.missing) > 1:
			return fmt.Sprintf("%s has no %q; write ~1 for a / inside a key", where, step)
		case where == "/spec" && step == "template" && v["jobTemplate"] != nil:
			return "the pod template of this kind is at /spec/jobTemplate/spec/template"
		case end.schema.Field(step).IsUndeclared() || len(end.missing) == 1:
			return fmt.Sprintf("%s has no %q%s; check the path", where, step, end.suggest())
		}
		return fmt.Sprintf("%s has no %q; add that as a whole, with its content as the value", where, step)
	}
	return fmt.Sprintf("%s is neither a map nor a list; check the path, and write ~1 for a / inside a key", where)
}

func (end pointerEnd) suggest() string {
	names := slices.Concat(slices.Sorted(maps.Keys(mapOf(end.value))), end.schema.FieldNames())
	if slices.Contains(names, end.missing[0]) {
		return ""
	}
	return problem.DidYouMean(end.missing[0], names)
}

// namedByOperations lists the fields that a JSON patch gives whole, and that end with the value which it gives.
func namedByOperations(operations []manifest.Operation, root fields.Type, patched map[string]any) []fields.Path {
	var named []fields.Path
	for _, o := range operations {
		end := follow(root, patched, o.Path)
		if (o.Op == "add" || o.Op == "replace") && len(end.missing) == 0 && !end.isInside && fields.Equal(end.value, o.Value) {
			named = append(named, end.path)
		}
	}
	return named
}
