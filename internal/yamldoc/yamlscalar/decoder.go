package yamlscalar

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

var version12 = regexp.MustCompile(`(?m)^(%YAML[ \t]+1\.)2\b`)

// Decoder parses YAML documents. It also takes two things of YAML 1.2 that the library refuses: that version's directive, and the escape \/.
// It gives the library others of the same length in their place, so all positions hold.
type Decoder struct {
	documents *yaml.Decoder
	// standIn is the escape that stands for \/, and meaning is its character. Both are empty if none is needed.
	standIn, meaning string
}

// NewDecoder returns a Decoder for a text.
func NewDecoder(text string) *Decoder {
	d := &Decoder{}
	if start := strings.Index(text, "\n---"); start >= 0 && strings.Contains(text[:start], "%YAML") {
		text = version12.ReplaceAllString(text[:start], "${1}1") + text[start:]
	}
	for _, rare := range []struct{ escape, meaning, code string }{{`\a`, "\a", "07"}, {`\v`, "\v", "0b"}, {`\e`, "\x1b", "1b"}} {
		if d.standIn != "" || !strings.Contains(text, `\/`) {
			break
		}
		// The text must have neither that escape, nor its character by number.
		if !regexp.MustCompile(regexp.QuoteMeta(rare.escape) + `|\\[xuU]0*(?i:` + rare.code + `)`).MatchString(text) {
			d.standIn, d.meaning = rare.escape, rare.meaning
			text = strings.NewReplacer(`\\`, `\\`, `\/`, d.standIn).Replace(text)
		}
	}
	d.documents = yaml.NewDecoder(strings.NewReader(text))
	return d
}

// Decode parses the next document, or returns io.EOF.
func (d *Decoder) Decode(document *yaml.Node) error {
	err := d.documents.Decode(document)
	if err == nil && d.standIn != "" {
		d.restore(document)
	}
	return err
}

func (d *Decoder) restore(node *yaml.Node) {
	if node.Style&yaml.DoubleQuotedStyle != 0 {
		node.Value = strings.ReplaceAll(node.Value, d.meaning, "/")
	} else {
		node.Value = strings.ReplaceAll(node.Value, d.standIn, `\/`)
	}
	for _, child := range node.Content {
		d.restore(child)
	}
}
