package render

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// Step is one patch on one object.
type Step struct {
	Patch *manifest.Patch
	// Object is one of Stream.Objects.
	Object *unstructured.Unstructured
	// Selected is set when a selector chose the object, rather than its name.
	Selected bool

	// Render fills in the rest.
	Notes, Warnings []string
	Err             error
}

// Render returns the stream with the steps taken, those of each object in order. If any step has an error, the text is not to be used.
// secrets learns the values of each Secret that a step is for. A stream can be rendered only once.
func (s *Stream) Render(steps []*Step, secrets *object.Redactor) string {
	r := renderer{schemas: schemasOf(s), secrets: secrets, steps: map[*unstructured.Unstructured][]*Step{}}
	for _, step := range steps {
		r.steps[step.Object] = append(r.steps[step.Object], step)
	}
	texts := make([]string, len(s.documents))
	inParallel(len(s.documents), func(i int) {
		var changed *item
		for _, obj := range s.documents[i].objects {
			if r.patchObject(obj, s.documents[i].err) {
				changed = obj
			}
		}
		if s.documents[i].removeDropped(); changed != nil && len(s.documents[i].roots) > 0 {
			texts[i], r.steps[changed.Unstructured][0].Err = s.rewrite(s.documents[i])
		}
		s.documents[i].release()
	})
	return s.join(texts)
}

type renderer struct {
	schemas schemas
	secrets *object.Redactor
	steps   map[*unstructured.Unstructured][]*Step
}

// patchObject takes the steps for an object, and reports whether they have all gone well and changed it.
func (r renderer) patchObject(obj *item, unreadable error) bool {
	steps := r.steps[obj.Unstructured]
	if len(steps) == 0 {
		return false
	}
	if unreadable != nil {
		steps[0].Err = unreadable
		return false
	}
	if slices.ContainsFunc(steps, func(step *Step) bool { return step.Patch.Drops }) {
		obj.drop()
		return true
	}
	d, err := r.newDraft(obj)
	if err != nil {
		steps[0].Err = err
		return false
	}
	for _, step := range steps {
		step.Err = d.take(step)
	}
	if slices.ContainsFunc(steps, func(step *Step) bool { return step.Err != nil }) {
		return false
	}
	patched := d.renamed(manifestWith(obj, d.withoutDefaults()))
	if fields.Equal(patched, obj.written) {
		return false
	}
	clear(obj.written)
	maps.Copy(obj.written, patched)
	return true
}

// draft is an object while its patches go on.
type draft struct {
	*item
	schema  kindSchema
	secrets *object.Redactor
	content map[string]any
	// defaults holds the key fields that content has only so that paths can find its list entries, such as a port's protocol.
	defaults map[fields.Path]any
	// renames is as in expand.Result, for all the patches so far.
	renames map[fields.Path]fields.Cell
	taken   []takenStep
}

func (r renderer) newDraft(obj *item) (*draft, error) {
	schema, err := r.schemas[servedKind(obj.Unstructured)]()
	if err != nil {
		return nil, err
	}
	d := &draft{item: obj, schema: schema, secrets: r.secrets, content: contentOf(obj.Unstructured), renames: map[fields.Path]fields.Cell{}}
	d.learn(d.content)
	if d.validate() != nil {
		// The manifest may be for a later Kubernetes than this build knows.
		d.schema.Schema = d.schema.Allowing(d.content)
		if err := d.validate(); err != nil {
			return nil, err
		}
	}
	d.defaults = d.schema.FillKeys(d.content)
	return d, nil
}

func (d *draft) learn(content map[string]any) {
	d.secrets.LearnFrom(object.RefOf(d.Unstructured), content)
}

// validate keeps a fault of the manifest from being blamed on a patch.
func (d *draft) validate() error {
	_, err := d.schema.FromUnstructured(d.content, typed.AllowDuplicates)
	faults, _ := errors.AsType[typed.ValidationErrors](err)
	var errs []error
	for _, fault := range faults {
		// The rest of the message would repeat the value.
		expected, _, _ := strings.Cut(fault.ErrorMessage, ", got ")
		errs = append(errs, problem.At(d.at, problem.Invalid, "the manifest has a value that a cluster would refuse: %s: %s; mend it where the stream comes from",
			strings.ReplaceAll(strings.TrimPrefix(fault.Path, "."), `"`, ""), expected))
	}
	return errors.Join(errs...)
}

// take puts one more patch on the object. After an error the draft is as it was.
func (d *draft) take(step *Step) error {
	patch, err := step.Patch.As(d.GroupVersionKind().GroupKind())
	if err != nil || len(patch.Body) == 0 {
		return err
	}
	if patch.Subresource == manifest.Status {
		step.Warnings = []string{"is left alone, as its status subresource needs a cluster"}
		return nil
	}
	if d.learn(patch.Body); object.RefOf(d.Unstructured).IsSecret() {
		d.learn(patch.Tree().SecretValues())
	}
	if err := d.checkTarget(patch); err != nil {
		return err
	}
	if patch.Subresource == manifest.Scale {
		patch = patch.ScalingAt(d.schema.replicasPath)
	}
	base, defaults := d.content, maps.Clone(d.defaults)
	if patch.Type != manifest.NativePatch {
		// kubectl's types find entries without the defaults, and would carry them along into the entries that they move or change.
		base, defaults = d.withoutDefaults(), map[fields.Path]any{}
	}
	result, err := expand.Expand(expand.Input{
		Patch: patch, Object: &unstructured.Unstructured{Object: d.renamed(d.Object)}, Base: base, Live: base, Schema: d.schema.Schema,
		InStream: true, Selected: step.Selected,
	})
	if err != nil {
		return err
	}
	d.learn(result.Content)
	step.Notes, step.Warnings = result.Notes, slices.Concat(result.Warnings, kinds.AddedContainers(result.Content, d.content))
	if restart := patch.Settings.Restart; restart != nil && *restart || len(patch.Settings.RestartNamed) > 0 {
		step.Warnings = append(step.Warnings, "kpatch.io/restart needs a cluster, so render restarts nothing; after a change to this object, run kubectl rollout restart")
	}
	for _, path := range result.Set {
		delete(defaults, path)
	}
	maps.Copy(defaults, d.schema.FillKeys(result.Content))
	next := expand.Review{Patch: patch, Base: d.content, Live: d.content, After: result.Content, Intent: result.Intent}
	step.Warnings = append(step.Warnings, next.NearMatches()...)
	if err := d.check(next); err != nil {
		return err
	}
	maps.Copy(d.renames, result.Renames)
	d.content, d.defaults, d.taken = result.Content, defaults, append(d.taken, takenStep{next, result.Texts})
	return nil
}

// renamed returns a manifest with the name, namespace and apiVersion that the patches have given it.
func (d *draft) renamed(written map[string]any) map[string]any {
	if len(d.renames) > 0 {
		written = runtime.DeepCopyJSON(written)
	}
	for path, value := range d.renames {
		if value.Present {
			fields.Put(written, path, value.Value)
		} else {
			fields.Delete(written, path)
		}
	}
	return written
}

// withoutDefaults returns a copy of the content as the manifest and the patches have written it.
func (d *draft) withoutDefaults() map[string]any {
	content := runtime.DeepCopyJSON(d.content)
	// A path leads through the keys of its entries, so every entry is found before any loses one.
	finder, entries := fields.NewFinder(content), map[fields.Path]map[string]any{}
	for path, value := range d.defaults {
		if fields.Equal(finder.Find(path).Value, value) {
			entries[path], _ = finder.Find(path.Parent()).Value.(map[string]any)
		}
	}
	for path, entry := range entries {
		delete(entry, path.Name())
	}
	return content
}
