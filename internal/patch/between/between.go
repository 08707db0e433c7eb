// Package between writes the smallest readable patch that turns one version of an object into another.
// It is the inverse of package expand, with which it checks every patch before it returns it. Nothing in it uses the network.
package between

import (
	"cmp"
	"maps"

	"k8s.io/apimachinery/pkg/runtime"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// Input is two versions of one object. Patch changes none of it.
type Input struct {
	Ref    object.Ref
	Schema fields.Schema
	// Before and After are content, as package expand takes it: no identity, no status, and a Secret's values under data.
	Before, After map[string]any
	// Live is the object that the patch will be applied to, unless that is Before. Its list entries keep their order unless the patch gives one.
	Live map[string]any
	// IsDone is set when Live has the change already, and may have more than After, such as defaults. The patch then leaves Live as it is,
	// and need not say where new entries stand in a list whose order means nothing.
	IsDone bool
	// Unknown lists the fields that Before lacks only because their earlier values are not known. The patch sets them whole.
	Unknown []fields.Path
	// HidesSecrets leaves out each change that would put a Secret's value or a credential in the patch.
	HidesSecrets bool
	// Credentials are those that the versions may hold without showing it.
	Credentials []string
	// Settings holds the annotations that steer kpatch, such as kpatch.io/force.
	Settings map[string]any
}

// Result is a patch that is known to do what it should.
type Result struct {
	// Text is one YAML document. It is empty if nothing is left to change.
	Text string
	// HasSecrets is set when the text holds a Secret's value or a credential. LeftOut lists the fields that HidesSecrets has kept out of it.
	HasSecrets bool
	LeftOut    []fields.Path
	// Replaced lists the lists whose change no merge can make. They are set whole, which drops any entry that is added later.
	Replaced []fields.Path

	evaluator evaluator
	patch     *manifest.Patch
}

// attempts bounds how often a patch is written anew, each time with more left out or with more set whole.
const attempts = 6

// Patch returns the patch from Before to After. Where the readable form would lead elsewhere, the fields at fault are set whole,
// and what kpatch's own language cannot say becomes a JSON patch.
func Patch(in Input) (Result, error) {
	result, err := patchOf(in)
	if err == nil && in.IsDone && !result.HoldsIn(in.Live) {
		// Something is set whole, and would lose what After lacks.
		in.After = in.Live
		if result, err = patchOf(in); err == nil && !result.HoldsIn(in.Live) {
			return Result{}, errSecretInWhole
		}
	}
	return result, err
}

var (
	errNoPatch       = problem.New(problem.Invalid, "no patch can make this change, as when a list has one entry twice; make it with kubectl edit")
	errSecretInWhole = problem.New(problem.Invalid, "the patch has to set a list or map whole that holds a credential; pass --show-secrets")
)

func patchOf(in Input) (Result, error) {
	d := newDescriber(in)
	result := Result{evaluator: d.evaluator}
	var readableErr error
	for range attempts {
		body, secrets := d.describe()
		if result.HasSecrets = len(secrets) > 0; result.HasSecrets && in.HidesSecrets {
			d.leaveOut(secrets)
			result.LeftOut = append(result.LeftOut, secrets...)
			continue
		}
		if len(body) == 0 && d.same(d.before, d.after) {
			return result, nil
		}
		text := in.document(body)
		patch, wrong, err := d.check(text)
		if err == nil && wrong == nil {
			result.Text, result.patch, result.Replaced = text, patch, d.replaced
			return result, nil
		}
		if readableErr = err; err != nil || !d.setWholeWhereWrong(wrong) {
			break
		}
	}
	operations := d.operations()
	text := in.document(operations)
	patch, wrong, err := d.check(text)
	result.HasSecrets = result.HasSecrets || d.showsCredential(operations)
	switch {
	case err != nil || wrong != nil:
		return Result{}, cmp.Or(withoutPositions(readableErr), withoutPositions(err), errNoPatch)
	case result.HasSecrets && in.HidesSecrets:
		return Result{}, errSecretInWhole
	}
	result.Text, result.patch = text, patch
	return result, nil
}

// On returns other content with the patch in it.
func (r Result) On(content map[string]any) (map[string]any, error) {
	if r.patch == nil {
		return content, nil
	}
	content = r.evaluator.withKeys(content)
	patched, err := r.evaluator.evaluate(r.patch, content, content)
	return patched, withoutPositions(err)
}

// HoldsIn reports whether the patch would change nothing in some content.
func (r Result) HoldsIn(content map[string]any) bool {
	patched, err := r.On(content)
	return err == nil && r.evaluator.same(r.evaluator.withKeys(patched), r.evaluator.withKeys(content))
}

// document returns a patch's text, with the header that names its object.
func (in Input) document(body map[string]any) string {
	// The copy keeps the header out of the maps that the body shares with After.
	document := map[string]any{}
	maps.Copy(document, runtime.DeepCopyJSON(body))
	document["apiVersion"], document["kind"] = in.Ref.APIVersion, in.Ref.Kind
	fields.Put(document, fields.At("metadata", "name"), in.Ref.Name)
	if in.Ref.Namespace != "" {
		fields.Put(document, fields.At("metadata", "namespace"), in.Ref.Namespace)
	}
	for key, setting := range in.Settings {
		fields.Put(document, fields.At("metadata", "annotations", key), setting)
	}
	return printed(document)
}
