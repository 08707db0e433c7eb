package yamldoc

import (
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"

	"kpatch.io/kpatch/internal/problem"
)

// The limits of a run's input.
const (
	MaxInputBytes = 64 << 20
	MaxDocuments  = 100_000
	// MaxErrors stops the reading, since input with so many faults is probably not a patch at all.
	MaxErrors        = 100
	MaxDocumentBytes = 3 << 20
	MaxDepth         = 200
	// maxCopies bounds memory, which tiny values use up long before their bytes reach a limit.
	maxCopies = 2_000_000
)

// limitError marks input that is refused as a whole.
type limitError string

func (e limitError) Error() string { return string(e) }

// IsPastLimit reports whether an error refuses the input as a whole.
func IsPastLimit(err error) bool { return errors.As(err, new(limitError)) }

func pastLimit(at problem.Position, text limitError) error { return invalid(at, "%w", text) }

// TooManyDocuments is the error for input past MaxDocuments.
func TooManyDocuments(at problem.Position) error {
	return pastLimit(at, "the input passes the limit of 100,000 documents; split it over several runs")
}

func tooDeep(at problem.Position) error {
	return pastLimit(at, "the document passes the limit of 200 levels of nesting; flatten it")
}

// Split returns the documents of some sources. It checks all that it can before a value is built: sizes first, then what aliases add.
func Split(sources []*Source) ([]*Document, error) {
	var documents []*Document
	var total extent
	for _, s := range sources {
		total.bytes += len(s.Text)
		for d := range s.documents {
			if len(d.text) > MaxDocumentBytes {
				return nil, pastLimit(d.at(1), "the document passes the limit of 3 MiB; leave out what does not change, or split a List into documents")
			}
			documents = append(documents, d)
			if len(documents) > MaxDocuments {
				return nil, TooManyDocuments(d.at(1))
			}
		}
	}
	return documents, checkAliases(documents, total)
}

func checkAliases(documents []*Document, total extent) error {
	for _, d := range documents {
		if d.isJSON || !strings.Contains(d.text, "&") || !strings.Contains(d.text, "*") {
			continue
		}
		_, copied, err := d.parse()
		total.add(copied)
		switch {
		case IsPastLimit(err):
			return err
		case copied.nodes > 0 && total.bytes > MaxInputBytes:
			return pastLimit(d.at(1), "the input passes the limit of 64 MiB once its aliases expand; split it over several runs")
		case total.nodes > maxCopies:
			return pastLimit(d.at(1), "aliases pass the limit of 2,000,000 copied keys and values; split the input over several runs")
		}
	}
	return nil
}

// extent is the size of a node once its aliases expand.
type extent struct{ bytes, nodes, levels int }

func (e *extent) add(other extent) {
	e.bytes, e.nodes, e.levels = e.bytes+other.bytes, e.nodes+other.nodes, max(e.levels, other.levels)
}

// measurer measures a document without expanding it.
type measurer struct {
	document *Document
	anchors  map[*yaml.Node]extent
	copied   extent
}

// measure takes a node that lies inside depth maps and lists.
func (m *measurer) measure(node *yaml.Node, depth int) (extent, error) {
	if node.Kind == yaml.AliasNode {
		return m.measureAlias(node, depth)
	}
	if node.Kind != yaml.ScalarNode && depth >= MaxDepth {
		return extent{}, tooDeep(m.document.at(node.Line))
	}
	size := extent{bytes: len(node.Value) + len(", "), nodes: 1}
	for _, child := range node.Content {
		part, err := m.measure(child, depth+1)
		if err != nil {
			return extent{}, err
		}
		size.add(part)
	}
	if node.Kind != yaml.ScalarNode {
		size.levels++
	}
	if node.Anchor != "" {
		m.anchors[node] = size
	}
	return size, nil
}

func (m *measurer) measureAlias(node *yaml.Node, depth int) (extent, error) {
	at := m.document.at(node.Line)
	size, complete := m.anchors[node.Alias]
	m.copied.add(size)
	switch {
	case !complete:
		return size, invalid(at, "this alias stands inside its own anchor; move it out")
	case depth+size.levels > MaxDepth:
		return size, tooDeep(at)
	case len(m.document.text)+m.copied.bytes > MaxDocumentBytes:
		return size, pastLimit(at, "the document passes the limit of 3 MiB once its aliases expand; use fewer aliases")
	}
	return size, nil
}
