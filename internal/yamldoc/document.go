// Package yamldoc parses YAML and JSON, reads them as kubectl does, within limits, and knows the line of every value.
// It knows nothing of patches.
package yamldoc

import (
	"kpatch.io/kpatch/internal/problem"
)

// Document is the text of one document.
type Document struct {
	Source *Source
	text   string
	// offset and line are where the text starts in its source.
	offset, line int
	isJSON       bool
}

// Start returns where the document begins.
func (d *Document) Start() problem.Position { return d.at(1) }

// Span returns the offsets of the document's text in its source. That text has neither --- nor the comments before its first value.
func (d *Document) Span() (start, end int) { return d.offset, d.offset + len(d.text) }

// at turns a line of the document into a place in the input.
func (d *Document) at(line int) problem.Position {
	return problem.Position{File: d.Source.Name, Line: d.line + line - 1}
}

// Parse returns the document's roots, which have yet to be decoded. There is one, unless lines end in something other than LF or CRLF.
func (d *Document) Parse() ([]*Node, error) {
	roots, _, err := d.parse()
	return roots, err
}

func invalid(at problem.Position, format string, args ...any) error {
	return problem.At(at, problem.Invalid, format, args...)
}
