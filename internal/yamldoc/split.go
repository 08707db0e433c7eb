package yamldoc

import (
	"encoding/json"
	"strings"
)

const space = " \t\r\n"

// documents yields the documents of a source without parsing their YAML, which lets limits be checked first.
func (s *Source) documents(yield func(*Document) bool) {
	start, startLine, offset, number := -1, 0, 0, 0
	for line := range strings.Lines(s.Text) {
		number++
		offset += len(line)
		rest, isMarker := cutMarker(line)
		if isMarker && start >= 0 {
			if !s.splitJSON(start, offset-len(line), startLine, yield) {
				return
			}
			start = -1
		}
		if start < 0 && isContent(rest) {
			start, startLine = offset-len(rest), number
		}
	}
	if start >= 0 {
		s.splitJSON(start, len(s.Text), startLine, yield)
	}
}

// cutMarker returns what follows --- or ... on a line that starts or ends a document, and any other line whole.
func cutMarker(line string) (rest string, isMarker bool) {
	if !strings.HasPrefix(line, "---") && !strings.HasPrefix(line, "...") {
		return line, false
	}
	if rest = line[len("---"):]; rest == "" || strings.ContainsAny(rest[:1], space) || rest[0] == '#' && line[0] == '-' {
		return rest, true
	}
	return line, false
}

func isContent(line string) bool {
	text := strings.Trim(line, space)
	isRemark := strings.HasPrefix(text, "#") || strings.HasPrefix(line, "%YAML ")
	// To YAML a comment also ends at these, and what follows it must not be lost.
	return text != "" && (!isRemark || strings.ContainsAny(text, "\r\u0085\u2028\u2029"))
}

// splitJSON yields each JSON object or array at the start of a part of the text, then what remains as YAML.
func (s *Source) splitJSON(start, end, line int, yield func(*Document) bool) bool {
	for text := s.Text[start:end]; ; {
		trimmed := strings.TrimLeft(text, space)
		if trimmed == "" {
			return true
		}
		var object json.RawMessage
		if trimmed[0] != '{' && trimmed[0] != '[' || json.NewDecoder(strings.NewReader(trimmed[:min(len(trimmed), MaxDocumentBytes)])).Decode(&object) != nil {
			return yield(&Document{Source: s, text: text, offset: end - len(text), line: line})
		}
		line += strings.Count(text[:len(text)-len(trimmed)], "\n")
		if !yield(&Document{Source: s, text: trimmed[:len(object)], offset: end - len(trimmed), line: line, isJSON: true}) {
			return false
		}
		text, line = trimmed[len(object):], line+strings.Count(trimmed[:len(object)], "\n")
	}
}
