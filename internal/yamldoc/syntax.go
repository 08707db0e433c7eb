package yamldoc

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"
)

// This file has kpatch's only parsers of YAML and JSON. Both give the nodes of the YAML library.

// SyntaxError is a parser's refusal of a text.
type SyntaxError struct {
	// Line counts from 1, and is 0 if the parser names none. Reason may quote the text.
	Line   int
	Reason string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Reason) }

// parserMessage is how both libraries word their errors, which have no fields.
var parserMessage = regexp.MustCompile(`(?s)^(?:yaml: |hujson: )?(?:line (\d+)[:,] )?(.*)`)

func syntaxErrorOf(err error) *SyntaxError {
	parts := parserMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	return &SyntaxError{line, parts[2]}
}

var version12 = regexp.MustCompile(`(?m)^(%YAML[ \t]+1\.)2\b`)

// ParseYAML returns the documents of a text, as far as its first error. It also takes two things of YAML 1.2 that the library
// refuses: that version's directive, and the escape \/. The library gets others of the same length instead, so all positions hold.
func ParseYAML(text string) ([]*yaml.Node, *SyntaxError) {
	if start := strings.Index(text, "\n---"); start >= 0 && strings.Contains(text[:start], "%YAML") {
		text = version12.ReplaceAllString(text[:start], "${1}1") + text[start:]
	}
	standIn, isNeeded := standInForSlash(text)
	if isNeeded {
		text = strings.NewReplacer(`\\`, `\\`, `\/`, standIn.spelling).Replace(text)
	}
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		document := &yaml.Node{}
		switch err := decoder.Decode(document); {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return documents, syntaxErrorOf(err)
		case isNeeded:
			standIn.restoreSlashes(document)
		}
		documents = append(documents, document)
	}
}

// escape is one way to write a character in double quotes. code is the character's number, in hex.
type escape struct{ spelling, character, code string }

// standInForSlash picks a rare escape that a text with \/ has neither as such nor by its number.
func standInForSlash(text string) (escape, bool) {
	for _, rare := range []escape{{`\a`, "\a", "07"}, {`\v`, "\v", "0b"}, {`\e`, "\x1b", "1b"}} {
		if strings.Contains(text, `\/`) && !regexp.MustCompile(regexp.QuoteMeta(rare.spelling)+`|\\[xuU]0*(?i:`+rare.code+`)`).MatchString(text) {
			return rare, true
		}
	}
	return escape{}, false
}

func (e escape) restoreSlashes(node *yaml.Node) {
	if node.Style&yaml.DoubleQuotedStyle != 0 {
		node.Value = strings.ReplaceAll(node.Value, e.character, "/")
	} else {
		node.Value = strings.ReplaceAll(node.Value, e.spelling, `\/`)
	}
	for _, child := range node.Content {
		e.restoreSlashes(child)
	}
}

// ParseJSON is ParseYAML for one value of JSON, which may have comments and trailing commas. The YAML library refuses some JSON,
// such as an escaped emoji. Here only LF ends a line, and a column counts bytes from the start of the whole text.
func ParseJSON(text string) ([]*yaml.Node, *SyntaxError) {
	parsed, err := hujson.Parse([]byte(text))
	if err != nil {
		return nil, syntaxErrorOf(err)
	}
	converter := jsonConverter{text: text, line: 1}
	return []*yaml.Node{{Kind: yaml.DocumentNode, Content: []*yaml.Node{converter.node(&parsed)}}}, nil
}

type jsonConverter struct {
	text string
	// offset and line are those of the last value.
	offset, line int
}

func (c *jsonConverter) node(v *hujson.Value) *yaml.Node {
	c.line += strings.Count(c.text[c.offset:v.StartOffset], "\n")
	c.offset = v.StartOffset
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: c.line, Column: c.offset + 1}
	switch content := v.Value.(type) {
	case *hujson.Object:
		node.Kind, node.Tag = yaml.MappingNode, tagMap
		for i := range content.Members {
			node.Content = append(node.Content, c.node(&content.Members[i].Name), c.node(&content.Members[i].Value))
		}
	case *hujson.Array:
		node.Kind, node.Tag = yaml.SequenceNode, tagList
		for i := range content.Elements {
			node.Content = append(node.Content, c.node(&content.Elements[i]))
		}
	case hujson.Literal:
		node.Tag, node.Value = jsonTags[content.Kind()], c.text[v.StartOffset:v.EndOffset]
		if node.Tag == tagString {
			node.Style, node.Value = yaml.DoubleQuotedStyle, node.Value[1:len(node.Value)-1]
			if strings.Contains(node.Value, `\`) {
				node.Value = content.String()
			}
		}
	}
	return node
}

var jsonTags = map[hujson.Kind]string{'"': tagString, '0': tagFloat, 't': tagBool, 'f': tagBool, 'n': tagNull}
