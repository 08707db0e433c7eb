// Package expand turns a patch, and an object as it would be without that patch, into plain fields.
// Whatever form a patch has, the rest of kpatch sees only those fields. Nothing in it uses the network.
package expand

import (
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/patch/textedit"
	"kpatch.io/kpatch/internal/problem"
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
	// InStream is set for a manifest that no cluster holds yet.
	InStream bool
	// Selected is set when a selector chose the object. One that lacks the entry of a $patch: update is then left alone.
	Selected bool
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
	Digest          string
	Notes, Warnings []string
	// Renames holds the name, namespace or apiVersion that a patch has changed in a stream. Content has none of them.
	Renames map[fields.Path]fields.Cell
	// Texts holds the edits of the strings that the patch changes from inside.
	Texts map[fields.Path]*textedit.Edit
}

// Expand evaluates a patch. Its errors have a class, and point to a line of the patch.
func Expand(in Input) (Result, error) {
	expand := in.expandDirectives
	if in.Patch.Type != manifest.NativePatch {
		expand = in.expandAsKubectl
	}
	result, err := expand()
	if err != nil {
		return Result{}, in.explain(err)
	}
	in.clearAlias(result)
	return result, nil
}

// clearAlias removes the older name of a field that the patch removes or empties. The server would fill the field from it again.
func (in Input) clearAlias(result Result) {
	names, aliasNames := kinds.Alias(object.RefOf(in.Object).GroupKind())
	field, alias := fields.At(names...), fields.At(aliasNames...)
	after := fields.ValueAt(result.Content, field)
	isCleared := names != nil && fields.ValueAt(in.Base, field).Present && (!after.Present || after.Value == "")
	if isCleared && fields.ValueAt(result.Content, alias).Present && !fields.ValueAt(result.Fields, alias).Present {
		fields.Delete(result.Content, alias)
		result.Removed[alias] = true
	}
}

// expandDirectives evaluates a patch in kpatch's own language.
func (in Input) expandDirectives() (Result, error) {
	e := newEvaluator()
	e.isSecret = object.RefOf(in.Object).IsSecret()
	plain, _ := e.value(in.root(), []patch.Node{in.Patch.Tree()}).Value.(map[string]any)
	result := Result{Digest: Digest(in.Patch, in.Object.GetAPIVersion())}
	for _, fault := range problem.Split(e.err()) {
		missing, isMissing := errors.AsType[*Fault](fault)
		if !in.Selected || !isMissing || missing.Class != problem.NotFound {
			return Result{}, e.err()
		}
		plain, e.warnings, result.Notes = nil, nil, append(result.Notes, "left alone, as it has no "+missing.Field)
	}
	result.Fields = withTexts(plain, editedText.value)
	if isTooLarge(result.Fields) {
		return Result{}, errTooLarge
	}
	if asked := withTexts(plain, editedText.asked); !fields.Equal(asked, in.Patch.Body) {
		result.Digest = withOutcome(result.Digest, asked)
	}
	var err error
	if result.Content, result.Intent, err = in.Schema.Merge(result.Fields, in.Base, in.Live, in.Edits); err != nil {
		return Result{}, err
	}
	result.Open = result.Open || e.mayChangeLater
	if e.hasTexts {
		result.Texts = textsIn(plain, result.Set)
	}
	outcome := in.pair(result.Fields, result.Content)
	if err := outcome.refuse(in.locate, pairing.clearsNothing, pairing.misspeltContainer, pairing.missingProtocol, pairing.unclearSwitch); err != nil {
		return Result{}, err
	}
	result.Warnings = slices.Concat(e.warnings, outcome.warnings(pairing.emptyValueWarnings, pairing.flagWarnings, pairing.defineBeforeUse))
	if in.warnsOfNoMatch(result.Content) {
		result.Warnings = slices.Concat(result.Warnings, e.unmatched[:min(len(e.unmatched), listedEntries)], outcome.unmatchedRemovals())
	}
	return result, nil
}

func (in Input) root() place {
	return place{schema: in.Schema.Root(), base: fields.Holding(in.Base), asKubectl: in.Patch.Type != manifest.NativePatch}
}

func (in Input) pair(patch, after map[string]any) pairings {
	return pairing{place: in.root(), patch: patch, live: fields.Holding(in.Live), after: fields.Holding(after)}.all()
}

func (in Input) locate(path fields.Path) problem.Position { return in.Patch.LocatePath(path, nil) }

// IsIdempotent reports whether a patch that has led to some content leaves that content as it is.
func IsIdempotent(in Input, content map[string]any) bool {
	in.Base, in.Live, in.Edits = content, content, nil
	again, err := Expand(in)
	return err == nil && fields.Equal(again.Content, content)
}

// IsPlain reports whether server-side apply does to this content all that Expand would, so that no schema is needed.
func IsPlain(patch *manifest.Patch, content map[string]any) bool {
	if DependsOnObject(patch) || EditsText(patch) || fields.HasDirective(patch.Body) {
		return false
	}
	return !slices.ContainsFunc(pairing{place: place{base: fields.Holding(content)}, patch: patch.Body}.all(), func(p pairing) bool {
		return p.isEmptyOverContent() || p.mayDefineTooLate() || p.misspeltContainer() != "" || p.missingProtocol() != ""
	})
}

// DependsOnObject reports whether a patch may come to other fields on another object. Its record alone then cannot show
// that it is in place: it has to be expanded again, and Result.Digest compared with the recorded one.
func DependsOnObject(patch *manifest.Patch) bool {
	return patch.Type != manifest.NativePatch || dependsOutsideText(patch.Tree())
}
