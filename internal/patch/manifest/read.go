package manifest

import (
	"errors"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamldoc"
)

// reader turns documents into patches.
type reader struct {
	in      Input
	patches []*Patch
	errs    []error
	// seen counts documents and list items, good or bad.
	seen int
	// binding is nil where $value is data. passOver has its files.
	binding  *binding
	passOver []string
}

// Read returns the patches in input order. With an error, which joins all that it found, it still returns the good ones.
// Input past a limit gives no patches. Here $value is data, as in the copy of a patch that a record keeps.
func Read(in Input) ([]*Patch, error) { return (&reader{in: in}).read() }

func (r *reader) read() ([]*Patch, error) {
	loaded := load(r.in, r.passOver)
	sources, errs := loaded.sources, loaded.errs
	if slices.ContainsFunc(errs, yamldoc.IsPastLimit) {
		return nil, errors.Join(errs...)
	}
	texts, err := yamldoc.Split(sources)
	if err != nil {
		return nil, errors.Join(append(errs, err)...)
	}
	r.errs = errs
	for _, text := range texts {
		if len(r.errs) >= yamldoc.MaxErrors {
			r.errs = append(r.errs[:yamldoc.MaxErrors], invalid(text.Start(), "too many errors; the input from here on was not checked"))
			break
		}
		if err := r.readText(text, loaded.provenances[text.Source]); err != nil {
			return nil, errors.Join(append(r.errs, err)...)
		}
	}
	r.noteEmpty(sources)
	if r.in.allowsPlaceholders() {
		markPlaceholders(r.patches)
	}
	return r.patches, errors.Join(r.errs...)
}

// readText returns only an error that ends the reading.
func (r *reader) readText(text *yamldoc.Document, from provenance) error {
	roots, err := text.Parse()
	if yamldoc.IsPastLimit(err) {
		return err
	}
	if err != nil {
		r.errs = append(r.errs, withQuotingRemedy(err, text))
		return nil
	}
	for _, root := range roots {
		decoded := root.Decode(r.in.isLenient(r.in.typeOf(root)))
		r.errs = append(r.errs, decoded.Errors...)
		if len(decoded.Errors) > 0 || root.Value == nil {
			continue
		}
		p := &Patch{source: text.Source, from: from, Warnings: decoded.Warnings}
		if err := r.readDocument(newDocument(&r.in, p, root)); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readDocument(d *document) error {
	var items []*yamldoc.Node
	var isList bool
	if r.binding.varies(d) {
		d.Patch, d.findings.Errors = r.binding.readVersions(d)
	} else {
		items, isList = d.read()
	}
	r.errs = append(r.errs, d.findings.Errors...)
	if !isList {
		r.seen++
	}
	switch {
	case r.seen+len(items) > MaxTargets:
		return yamldoc.TooManyDocuments(d.At)
	case !isList && len(d.findings.Errors) == 0:
		r.patches = append(r.patches, d.Patch)
	}
	for i, item := range items {
		if len(r.errs) > yamldoc.MaxErrors {
			break
		}
		if err := r.readDocument(d.item(item, i == 0)); err != nil {
			return err
		}
	}
	return nil
}

// noteEmpty refuses input with no patch, and warns of a source with none: the command that was to fill it may have failed.
func (r *reader) noteEmpty(sources []*yamldoc.Source) {
	if len(r.errs) > 0 || len(r.in.Files)+len(r.in.Inline) == 0 {
		return
	}
	if len(r.patches) == 0 {
		at := problem.Position{File: strings.Join(r.in.names(), ", ")}
		r.errs = append(r.errs, invalid(at, "the input holds no patch; write one with apiVersion, kind, metadata.name and the fields to change"))
		return
	}
	used := map[*yamldoc.Source]bool{}
	for _, p := range r.patches {
		used[p.source] = true
	}
	for _, s := range sources {
		if !used[s] {
			r.warn(Warning{At: problem.Position{File: s.Name}, Text: "holds no patch"})
		}
	}
}

// warn is for a warning about no one patch. Without a binding, the first patch carries it.
func (r *reader) warn(warning Warning) {
	if r.binding != nil {
		r.binding.Warn(warning)
	} else {
		r.patches[0].Warnings = append(r.patches[0].Warnings, warning)
	}
}
