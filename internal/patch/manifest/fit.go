package manifest

import (
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	forkedjson "k8s.io/apimachinery/third_party/forked/golang/json"
	"k8s.io/client-go/kubernetes/scheme"

	"kpatch.io/kpatch/internal/patch/textedit"
	"kpatch.io/kpatch/internal/patch/values"
)

// fit returns a value in the type that its site takes, where that is known without a cluster: one port may be a containerPort,
// a label and an env value. Only a type that would be refused changes, and the value's spelling never does.
func (s site) fit(v values.Value) values.Value {
	field := s.field()
	switch {
	case slices.Contains(field, string(textedit.Lines)) || slices.Contains(field, string(textedit.Regex)):
		return v.AsText()
	case slices.Contains(field, string(textedit.YAML)) || slices.Contains(field, string(textedit.JSON)):
		return v
	}
	t := s.goType(field)
	switch {
	case t == nil:
		return v
	case t.Kind() == reflect.String || t == reflect.TypeFor[[]byte]():
		return v.AsText()
	case t.Kind() == reflect.Bool || t.Kind() == reflect.Int32 || t.Kind() == reflect.Int64 || t == reflect.TypeFor[intstr.IntOrString]():
		return v.AsTyped()
	}
	return v
}

// goType returns the type of a field in the first of the site's kinds that has it, or nil. Every kind has metadata.
func (s site) goType(field []string) reflect.Type {
	objects := []runtime.Object{&metav1.PartialObjectMetadata{}}
	for _, kind := range s.kinds {
		if empty, err := scheme.Scheme.New(kind); err == nil {
			objects = append(objects, empty)
		}
	}
	for _, empty := range objects {
		if t := typeAt(reflect.TypeOf(empty), field); t != nil {
			return t
		}
	}
	return nil
}

func typeAt(t reflect.Type, steps []string) reflect.Type {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if len(steps) == 0 {
		return t
	}
	step := steps[0]
	if list, isForList := listOf(step); isForList {
		step = list
	}
	switch {
	case step == "$default" || step == valueWord:
		return typeAt(t, steps[1:])
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Map:
		return typeAt(t.Elem(), steps[1:])
	}
	below, _, _, err := forkedjson.LookupPatchMetadataForStruct(t, step)
	if err != nil {
		return nil
	}
	return typeAt(below, steps[1:])
}
