package planner

import (
	"slices"
	"strconv"
	"strings"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/credential"
)

// This file is about the values that are credentials by their own names, which the fields that they land in need not show.

func (p Plan) credentialValues() (values []string) {
	for _, step := range p.Steps {
		if step.hasText() {
			values = append(values, step.patch.Credentials...)
		}
	}
	return values
}

// RecordsCredentialValue reports whether a record would hold one, or the first line of one.
func (p Plan) RecordsCredentialValue(record *undo.Record) bool {
	return slices.ContainsFunc(p.credentialValues(), func(value string) bool {
		firstLine, _, _ := strings.Cut(strings.TrimSpace(value), "\n")
		quoted, text := strconv.Quote(firstLine), record.WithValues()
		return strings.Contains(text, firstLine) || strings.Contains(text, quoted[1:len(quoted)-1])
	})
}

// ReplacedCredentials returns what the object has where the plan puts one, as the old password in a rotation.
func (p Plan) ReplacedCredentials() []string {
	values := p.credentialValues()
	if len(values) == 0 {
		return nil
	}
	return credential.Replaced(p.Before.Content, p.After.Content, values)
}
