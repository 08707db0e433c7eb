package manifest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/values"
	"kpatch.io/kpatch/internal/problem"
)

// A document with a $value is parsed once, and then read once for each context, as if that context's values had been written in it.
// So nothing after this package knows of values. One more reading, the template, has each TEXT as it stands:
// it gives the patch an identity that no value changes, and stands for it where it is skipped.

// namedContexts is how many contexts an error spells out.
const namedContexts = 5

// Binding is what $value and kpatch.io/contexts go by.
type Binding struct {
	Values values.Sources
	// Contexts are those of the run, of which "" is one that is not known. Known are those of the kubeconfig.
	Contexts, Known []string
	// Kinds are the built-in kinds of the command line's targets, for the patches that name none.
	Kinds []schema.GroupVersionKind
	Needs Needs
	// Secrets learns the values that must not be shown.
	Secrets *object.Redactor
	// Warn takes every warning, and may get one several times.
	Warn func(Warning)
}

// Needs says which values a command cannot do without.
type Needs int

// A revert goes by the record, and a wait by the object, so neither asks what the patch sets.
const (
	AllValues Needs = iota
	TargetAndSettings
	TargetOnly
)

// ReadFor is Read for a run. It returns the patches as they are in each of the binding's contexts, and those that are the same are shared.
func ReadFor(in Input, b Binding) ([][]*Patch, error) {
	versions := make([][]*Patch, len(b.Contexts))
	scopes, err := b.Values.Load(b.Contexts)
	if err != nil {
		return versions, err
	}
	r := &reader{in: in, binding: &binding{Binding: b, scopes: scopes, used: map[string]bool{}, added: make([]int, len(scopes))}}
	for _, context := range slices.Concat(b.Contexts, b.Known) {
		r.passOver = append(r.passOver, b.Values.Paths(context)...)
	}
	patches, err := r.read()
	patches = slices.DeleteFunc(patches, func(p *Patch) bool {
		fault := r.binding.checkContexts(p)
		err = errors.Join(err, fault)
		return fault != nil
	})
	for i, context := range b.Contexts {
		for _, p := range patches {
			version := p.in(i, context)
			versions[i] = append(versions[i], version)
			r.binding.warnOf(version.Warnings)
		}
	}
	return versions, errors.Join(err, r.binding.reviewValues())
}

// binding is a Binding at work.
type binding struct {
	Binding
	// scopes and added have an entry for each context. added counts the bytes that values have put in its patches.
	scopes []*values.Scope
	added  []int
	// used has the names of all references, in any patch.
	used map[string]bool
}

func (b *binding) checkContexts(p *Patch) error {
	if len(p.Contexts) == 0 {
		return nil
	}
	if slices.Contains(b.Contexts, "") {
		return invalid(p.contextsAt, "%s limits the patch to some contexts, but %s", contextsKey, values.NoContext)
	}
	warnings, err := p.reviewContexts(b.Binding)
	b.warnOf(warnings)
	return err
}

// reviewValues stops at the first context with an error, since the others mostly share its flags and files.
func (b *binding) reviewValues() error {
	used := slices.Sorted(maps.Keys(b.used))
	for _, scope := range b.scopes {
		warnings, err := scope.Review(used)
		if b.warnOf(warnings); err != nil {
			return err
		}
	}
	return nil
}

func (b *binding) warnOf(warnings []Warning) {
	for _, warning := range warnings {
		b.Warn(warning)
	}
}

// in returns the version of a patch for the context at a place in the binding.
func (p *Patch) in(place int, context string) *Patch {
	switch {
	case !p.isFor(context):
		elsewhere := *p
		elsewhere.IsElsewhere, elsewhere.Warnings = true, nil
		return &elsewhere
	case p.versions == nil:
		return p
	}
	p.versions[place].RefIsPlaceholder = p.RefIsPlaceholder
	return p.versions[place]
}

// varies reports whether a document has versions. A list has none, though each of its items may.
func (b *binding) varies(d *document) bool {
	kind, _ := d.root.Map()["kind"].(string)
	isList := strings.HasSuffix(kind, "List") && d.root.Has("items")
	return b != nil && !isList && hasValues(d.root.Value)
}

// readVersions reads a document with a $value, and returns its template, which holds the versions. It leaves the document as it is.
func (b *binding) readVersions(d *document) (*Patch, []error) {
	template := d.again()
	binder{binding: b, document: template}.writeTemplate()
	template.read()
	var faults faultsByContext
	versions := make([]*Patch, len(b.scopes))
	for i, scope := range b.scopes {
		if !template.isFor(scope.Context) {
			continue
		}
		version := d.again()
		version.template, version.ValuesMakeEntries = template.Patch, template.ValuesMakeEntries
		binder{binding: b, document: version, scope: scope, added: &b.added[i]}.writeValues()
		if len(version.findings.Errors) == 0 {
			if _, isList := version.read(); isList {
				version.findings.Fail(version.root.Key("kind"), "a list of patches cannot take its kind from a value; write it out")
			}
			faults.add(scope.Context, version.WithOrigins(errors.Join(version.findings.Errors...)))
		} else {
			faults.add(scope.Context, errors.Join(version.findings.Errors...))
		}
		versions[i] = version.Patch
	}
	template.versions = versions
	return template.Patch, faults.errors()
}

// again starts on a copy of a document that has not been read.
func (d *document) again() *document {
	p := *d.Patch
	p.Warnings = slices.Clone(p.Warnings)
	return newDocument(d.in, &p, d.root.Copy())
}

// faultsByContext holds each fault of a document once, with the contexts that have it.
type faultsByContext []contextsFault

type contextsFault struct {
	err      error
	contexts []string
}

func (faults *faultsByContext) add(context string, joined error) {
	for _, err := range problem.Split(joined) {
		i := slices.IndexFunc(*faults, func(other contextsFault) bool { return other.err.Error() == err.Error() })
		if i < 0 {
			i, *faults = len(*faults), append(*faults, contextsFault{err: err})
		}
		(*faults)[i].contexts = append((*faults)[i].contexts, context)
	}
}

func (faults faultsByContext) errors() (errs []error) {
	for _, fault := range faults {
		where := "in context " + fault.contexts[0]
		switch count := len(fault.contexts); {
		case fault.contexts[0] == "":
			errs = append(errs, fault.err)
			continue
		case count > namedContexts:
			where = fmt.Sprintf("in contexts %s and %d more", strings.Join(fault.contexts[:namedContexts], ", "), count-namedContexts)
		case count > 1:
			where = "in contexts " + strings.Join(fault.contexts, ", ")
		}
		at := problem.PositionOf(fault.err)
		errs = append(errs, invalid(at, "%s: %s", where, strings.TrimPrefix(fault.err.Error(), at.String()+": ")))
	}
	return errs
}

// WithOrigins adds to each refusal of a line with a $value what the values there are, and where they were given.
func (p *Patch) WithOrigins(joined error) error {
	if len(p.origins) == 0 {
		return joined
	}
	errs := problem.Split(joined)
	for i, err := range errs {
		if origins := p.origins[problem.PositionOf(err)]; len(origins) > 0 && problem.ClassOf(err) == problem.Invalid {
			errs[i] = fmt.Errorf("%w (%s)", err, strings.Join(origins, "; "))
		}
	}
	return errors.Join(errs...)
}
