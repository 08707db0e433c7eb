package predict

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"

	"kpatch.io/kpatch/internal/kube/fields"
)

// The server decodes a built-in object into its Go type, fills in defaults, and encodes it again. That leaves out zero values and respells quantities.
// This file does the same field by field, and not by one conversion, since the cluster's version may differ from that of kpatch's types:
// a field that the type lacks stays, and so does every value that the server has stored already.

// store returns a copy of an object as the server would store it.
func (o Object) store(obj map[string]any) (*unstructured.Unstructured, error) {
	obj = runtime.DeepCopyJSON(obj)
	goType, isKnown := scheme.Scheme.AllKnownTypes()[o.Live.GroupVersionKind()]
	if !isKnown {
		goType = reflect.TypeFor[metav1.PartialObjectMetadata]()
		fillSchemaDefaults(obj, o.Schema.Schema, o.Schema.TypeRef)
	}
	return &unstructured.Unstructured{Object: obj}, storeStruct(obj, o.Live.Object, goType)
}

// storeValue may change v. live is the value that stands in its place now, or nil.
func storeValue(v, live any, goType reflect.Type) (_ any, err error) {
	if v == nil || fields.Equal(v, live) {
		return v, nil
	}
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	content, isMap := v.(map[string]any)
	entries, isList := v.([]any)
	liveContent, _ := live.(map[string]any)
	switch kind := goType.Kind(); {
	case reflect.PointerTo(goType).Implements(reflect.TypeFor[json.Unmarshaler]()):
	case kind == reflect.Struct && isMap:
		return v, storeStruct(content, liveContent, goType)
	case kind == reflect.Map && isMap:
		for key := range content {
			if content[key], err = storeValue(content[key], liveContent[key], goType.Elem()); err != nil {
				break
			}
		}
		return v, err
	case kind == reflect.Slice && isList:
		for i := range entries {
			if entries[i], err = storeValue(entries[i], entryAt(live, i), goType.Elem()); err != nil {
				break
			}
		}
		return v, err
	}
	decoded := reflect.New(goType).Interface()
	if err := json.Unmarshal([]byte(fields.JSON(v)), decoded); err != nil {
		return nil, err
	}
	return encoded(decoded), nil
}

// entryAt pairs entries by their place. Another entry than the one that is meant does no harm: it too has only stored values.
func entryAt(list any, i int) any {
	if entries, _ := list.([]any); i < len(entries) {
		return entries[i]
	}
	return nil
}

func storeStruct(content, live map[string]any, goType reflect.Type) (err error) {
	members := membersOf(goType)
	isStored := func(m member) bool {
		v, isGiven := content[m.name]
		stored, isLive := live[m.name]
		return live != nil && isGiven == isLive && fields.Equal(v, stored)
	}
	for _, m := range members {
		if !m.isInline() && !isStored(m) && m.isUnset(content[m.name]) {
			delete(content, m.name)
		}
	}
	fillDefaults(content, live, goType)
	for _, m := range members {
		v, isGiven := content[m.name]
		switch stored, isLive := live[m.name]; {
		case m.isInline():
			err = storeStruct(content, live, m.goType)
		case isStored(m):
		case isGiven:
			content[m.name], err = storeValue(v, stored, m.goType)
		case isLive && stored == nil:
			content[m.name] = nil
		case m.isAlwaysEncoded():
			content[m.name], err = storeValue(encoded(reflect.New(m.goType).Interface()), stored, m.goType)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A member is a field of a Go struct, as JSON has it.
type member struct {
	name    string
	options []string
	goType  reflect.Type
}

func membersOf(goType reflect.Type) []member {
	var members []member
	for field := range goType.Fields() {
		tag := strings.Split(field.Tag.Get("json"), ",")
		if field.Anonymous || tag[0] != "" && tag[0] != "-" {
			members = append(members, member{name: tag[0], options: tag[1:], goType: field.Type})
		}
	}
	return members
}

func (m member) isInline() bool { return m.name == "" }

// isUnset reports whether the Go type cannot tell a value from its absence.
func (m member) isUnset(v any) bool {
	switch m.goType.Kind() {
	case reflect.Pointer, reflect.Struct:
		return v == nil
	}
	return v == nil || fields.IsCollection(v) && fields.IsEmpty(v) || reflect.ValueOf(v).IsZero()
}

func (m member) isAlwaysEncoded() bool {
	return !slices.Contains(m.options, "omitzero") && (m.goType.Kind() == reflect.Struct || !slices.Contains(m.options, "omitempty"))
}

// encoded returns a Go value as a part of an object. Every API type can be encoded.
func encoded(goValue any) (v any) {
	text, _ := json.Marshal(goValue)
	_ = utiljson.Unmarshal(text, &v)
	return v
}
