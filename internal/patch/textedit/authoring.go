package textedit

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"kpatch.io/kpatch/internal/kube/fields"
)

// This file serves those who write a patch, rather than carry one out.

// Tree returns what a text means as YAML or JSON. It is absent for a text that an edit would refuse.
func Tree(format Format, text string) fields.Cell {
	doc, err := parse(Directive{Format: format}, strings.TrimPrefix(text, byteOrderMark))
	if err != nil {
		return fields.Cell{}
	}
	return doc.tree()
}

// Spell returns a single value as YAML on one line, in quotes if any reader could take it for something else.
func Spell(v any, inFlow bool) string {
	var model *node
	if text, _ := v.(string); strings.ContainsAny(text, `\"`) {
		model = &node{value: "a", style: yaml.SingleQuotedStyle}
	}
	return formatter{document: &document{}}.scalar(v, model, nil, inFlow)
}
