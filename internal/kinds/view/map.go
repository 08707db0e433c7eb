// Package view reads the parts of a Kubernetes object without a schema, and words them for messages.
package view

import (
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Map is a part of an object. Its readers never copy, and read a missing or mistyped field as the zero value.
type Map map[string]any

func Of(obj *unstructured.Unstructured) Map {
	if obj == nil {
		return nil
	}
	return obj.Object
}

func (m Map) Value(path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(m, path...)
	return value
}

func (m Map) Has(path ...string) bool { return m.Value(path...) != nil }

func (m Map) Child(path ...string) Map {
	child, _ := m.Value(path...).(map[string]any)
	return child
}

// Children returns the maps in a list.
func (m Map) Children(path ...string) []Map {
	list, _ := m.Value(path...).([]any)
	children := make([]Map, 0, len(list))
	for _, item := range list {
		if child, ok := item.(map[string]any); ok {
			children = append(children, child)
		}
	}
	return children
}

func (m Map) Text(path ...string) string {
	text, _ := m.Value(path...).(string)
	return text
}

func (m Map) Flag(path ...string) bool {
	flag, _ := m.Value(path...).(bool)
	return flag
}

// Number also reads digits in a string, which is how some controllers write observedGeneration.
func (m Map) Number(path ...string) (int64, bool) {
	switch value := m.Value(path...).(type) {
	case int64:
		return value, true
	case float64:
		return int64(value), true
	case string:
		number, err := strconv.ParseInt(value, 10, 64)
		return number, err == nil
	}
	return 0, false
}

// Count reads a counter, which the server leaves out when it is 0.
func (m Map) Count(path ...string) int64 {
	number, _ := m.Number(path...)
	return number
}
