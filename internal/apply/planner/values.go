package planner

import (
	"slices"
	"strconv"
	"strings"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/credential"
)

// This file is about the values that must not be shown, though nothing in the fields that they land in says so.

func credentialsOf(patch *Patch) []string { return patch.Credentials }

func (p Plan) values(of func(*Patch) []string) (values []string) {
	for _, step := range p.Steps {
		if step.hasText() {
			values = append(values, of(step.patch)...)
		}
	}
	return values
}

// RecordsCredentialValue reports whether a record would hold a value that is a credential, or the first line of one.
func (p Plan) RecordsCredentialValue(record *undo.Record) bool {
	return slices.ContainsFunc(p.values(credentialsOf), func(value string) bool {
		firstLine := credential.FirstLine(value)
		quoted, text := strconv.Quote(firstLine), record.WithValues()
		return strings.Contains(text, firstLine) || strings.Contains(text, quoted[1:len(quoted)-1])
	})
}

// ReplacedCredentials returns what the object has where the plan puts such a value, as the old password in a rotation.
func (p Plan) ReplacedCredentials() []string { return p.replacedBy(p.values(credentialsOf)) }

// ReplacedFromEnvironment does the same for the values from the environment, whose forerunners were probably from there too.
func (p Plan) ReplacedFromEnvironment() []string {
	return p.replacedBy(p.values(func(patch *Patch) []string { return patch.FromEnvironment }))
}

func (p Plan) replacedBy(values []string) []string {
	if len(values) == 0 {
		return nil
	}
	return credential.Replaced(p.Before.Content, p.After.Content, values)
}
