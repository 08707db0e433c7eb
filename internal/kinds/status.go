package kinds

import (
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// fields is a part of an object. Its readers never copy, and read a missing or mistyped field as the zero value.
type fields map[string]any

func fieldsOf(obj *unstructured.Unstructured) fields {
	if obj == nil {
		return nil
	}
	return obj.Object
}

func (s Subject) spec() fields   { return fieldsOf(s.Object).child("spec") }
func (s Subject) status() fields { return fieldsOf(s.Object).child("status") }

func (f fields) value(path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(f, path...)
	return value
}

func (f fields) has(path ...string) bool { return f.value(path...) != nil }

func (f fields) child(path ...string) fields {
	child, _ := f.value(path...).(map[string]any)
	return child
}

// children returns the maps in a list.
func (f fields) children(path ...string) []fields {
	list, _ := f.value(path...).([]any)
	children := make([]fields, 0, len(list))
	for _, item := range list {
		if child, ok := item.(map[string]any); ok {
			children = append(children, child)
		}
	}
	return children
}

func (f fields) text(path ...string) string {
	text, _ := f.value(path...).(string)
	return text
}

func (f fields) flag(path ...string) bool {
	flag, _ := f.value(path...).(bool)
	return flag
}

// number also reads digits in a string, which is how some controllers write observedGeneration.
func (f fields) number(path ...string) (int64, bool) {
	switch value := f.value(path...).(type) {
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

// count reads a counter, which the server leaves out when it is 0.
func (f fields) count(path ...string) int64 {
	number, _ := f.number(path...)
	return number
}

// condition is one entry of a conditions list. The zero value stands for an absent one.
type condition struct {
	Type, Status, Reason, Message string
	// fields is the whole entry.
	fields fields
}

// conditions reads the list under the key "conditions".
func (f fields) conditions() []condition {
	var all []condition
	for _, entry := range f.children("conditions") {
		status := entry.text("status")
		if flag, ok := entry.value("status").(bool); ok {
			status = strconv.FormatBool(flag)
		}
		all = append(all, condition{entry.text("type"), status, entry.text("reason"), entry.text("message"), entry})
	}
	return all
}

func (f fields) condition(conditionType string) condition {
	for _, c := range f.conditions() {
		if c.Type == conditionType {
			return c
		}
	}
	return condition{}
}

func (c condition) exists() bool  { return c.Type != "" }
func (c condition) isTrue() bool  { return strings.EqualFold(c.Status, "True") }
func (c condition) isFalse() bool { return strings.EqualFold(c.Status, "False") }

// cause joins the reason and the message, either of which may be missing.
func (c condition) cause() string { return joinText(": ", c.Reason, c.Message) }

// String reads "Ready=False: Reason: message".
func (c condition) String() string { return joinText(": ", c.Type+"="+c.Status, c.cause()) }

// behind gives the stale verdict if part, a status or a condition's fields, has an observedGeneration below the object's generation.
func (s Subject) behind(part fields) (Verdict, bool) {
	observed, present := part.number("observedGeneration")
	if generation := s.Object.GetGeneration(); present && observed < generation {
		return stale(observed, generation), true
	}
	return Verdict{}, false
}

// unobserved is behind for the kinds whose controller always writes status.observedGeneration: there, absence is stale too.
func (s Subject) unobserved() (Verdict, bool) {
	if !s.status().has("observedGeneration") {
		return stale(0, max(1, s.Object.GetGeneration())), true
	}
	return s.behind(s.status())
}

// joinText joins the parts that are not empty.
func joinText(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}
