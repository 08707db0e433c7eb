package manifest

import (
	"errors"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/problem"
)

// maxErrors ends the reading of input that is not patches at all.
const maxErrors = 100

// reader turns chunks into patches.
type reader struct {
	in      Input
	patches []*Patch
	errs    []error
	// seen counts documents and list items, good or bad.
	seen int
}

// Read returns the patches in input order. With an error, which joins all that it found, it still returns the good ones.
// Input past a limit gives no patches.
func Read(in Input) ([]*Patch, error) {
	sources, errs := load(in)
	if slices.ContainsFunc(errs, isPastLimit) {
		return nil, errors.Join(errs...)
	}
	chunks, err := splitWithinLimits(sources)
	if err != nil {
		return nil, errors.Join(append(errs, err)...)
	}
	r := reader{in: in, errs: errs}
	for _, c := range chunks {
		if len(r.errs) >= maxErrors {
			r.errs = append(r.errs[:maxErrors], invalid(c.at(1), "too many errors; the input from here on was not checked"))
			break
		}
		if err := r.readChunk(c); err != nil {
			return nil, errors.Join(append(r.errs, err)...)
		}
	}
	r.noteEmpty(sources)
	return r.patches, errors.Join(r.errs...)
}

// readChunk returns only an error that ends the reading.
func (r *reader) readChunk(c *chunk) error {
	tree, _, err := c.parse()
	if isPastLimit(err) {
		return err
	}
	if err != nil {
		r.errs = append(r.errs, err)
		return nil
	}
	for i, root := range tree.Content {
		values := decoder{chunk: c, lenient: r.in.Whole}
		content := values.value(root)
		if r.errs = append(r.errs, values.errs...); len(values.errs) > 0 || isNothing(content) {
			continue
		}
		d := document{in: &r.in, tree: tree, Patch: &Patch{chunk: c, route: route{{index: i}}, Warnings: values.warnings}}
		if err := r.readDocument(&d, content); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readDocument(d *document, content any) error {
	items, isList := d.read(content)
	r.errs = append(r.errs, d.errs...)
	if !isList {
		r.seen++
	}
	switch {
	case r.seen+len(items) > MaxTargets:
		return tooManyDocuments(d.At)
	case !isList && len(d.errs) == 0:
		r.patches = append(r.patches, d.Patch)
	}
	for i, item := range items {
		if len(r.errs) > maxErrors {
			break
		}
		if err := r.readDocument(d.item(i), item); err != nil {
			return err
		}
	}
	return nil
}

// noteEmpty refuses input with no patch, and warns of a source with none: the command that was to fill it may have failed.
func (r *reader) noteEmpty(sources []*source) {
	if len(r.errs) > 0 || len(r.in.Files)+len(r.in.Inline) == 0 {
		return
	}
	if len(r.patches) == 0 {
		at := problem.Position{File: strings.Join(r.in.names(), ", ")}
		r.errs = append(r.errs, invalid(at, "the input holds no patch; write one with apiVersion, kind, metadata.name and the fields to change"))
		return
	}
	used := map[*source]bool{}
	for _, p := range r.patches {
		used[p.chunk.source] = true
	}
	for _, s := range sources {
		if !used[s] {
			r.patches[0].Warnings = append(r.patches[0].Warnings, Warning{problem.Position{File: s.name}, "holds no patch"})
		}
	}
}
