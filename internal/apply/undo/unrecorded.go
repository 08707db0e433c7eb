package undo

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"kpatch.io/kpatch/internal/kube/fields"
)

// Describe says what an effect does to some content, field by field, for a write that keeps no record.
// Unlike Apply it takes any field, status included, and moves no ownership.
func (e Effect) Describe(content map[string]any) ([]Field, error) {
	differences, err := fields.Diff(content, e.Content, e.Shape, e.Set)
	described, set := make([]Field, len(differences)), sets.New(e.Set...)
	for i, difference := range differences {
		described[i] = e.explain(difference, set.Has(difference.Path))
	}
	return described, err
}
