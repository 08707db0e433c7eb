package predicate

import (
	"fmt"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"
)

// parseStandardPath reads the steps that follow the $ of a query in RFC 9535.
func parseStandardPath(steps string) (path, error) {
	parsed, err := jsonpath.Parse("$" + steps)
	if err != nil {
		return path{}, fmt.Errorf("the filter is not kubectl's, and the path is not valid by RFC 9535 (%w)", err)
	}
	segments := parsed.Query().Segments()
	p := path{text: "{" + steps + "}", values: standardSelector(segments)}
	end := len(segments)
	for end > 0 && isOneField(segments[end-1]) {
		end--
	}
	if end > 0 && end < len(segments) {
		p.entries = standardSelector(segments[:end])
	}
	return p, nil
}

func isOneField(segment *spec.Segment) bool {
	_, isName := segment.Selectors()[0].(spec.Name)
	return isName && len(segment.Selectors()) == 1 && !segment.IsDescendant()
}

func standardSelector(segments []*spec.Segment) selector {
	query := jsonpath.New(spec.Query(true, segments...))
	return func(obj map[string]any) ([]any, error) { return query.Select(obj), nil }
}
