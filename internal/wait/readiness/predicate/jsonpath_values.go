package predicate

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kinds/view"
)

// pathTest compares the values that a path selects with a text. Any value will do if want is empty.
type pathTest struct {
	path
	want string
}

// holdsOfEvery counts an entry that lacks the field as a mismatch, since the server leaves out a false or a zero.
func (t pathTest) holdsOfEvery(obj *unstructured.Unstructured) Outcome {
	values, seen := t.look(obj)
	if len(values) == 0 || slices.ContainsFunc(values, func(value any) bool { return !t.matches(value) }) {
		return Outcome{Seen: seen}
	}
	if t.entries != nil && t.want != "" {
		if entries, _ := t.entries(obj.Object); len(entries) > len(values) {
			return Outcome{Seen: fmt.Sprintf("%s, and is not set in %d more", seen, len(entries)-len(values))}
		}
	}
	return Outcome{Holds: true, Seen: seen}
}

func (t pathTest) holdsOfSome(obj *unstructured.Unstructured) Outcome {
	values, seen := t.look(obj)
	return Outcome{Holds: slices.ContainsFunc(values, t.matches), Seen: seen}
}

func (t pathTest) matches(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return t.want == ""
	}
	return t.want == "" || strings.TrimSpace(fmt.Sprint(value)) == strings.TrimSpace(t.want)
}

// look returns the selected values, and words them for a message.
func (t pathTest) look(obj *unstructured.Unstructured) (values []any, seen string) {
	values, err := t.values(obj.Object)
	switch {
	case err != nil:
		return nil, t.text + ": " + err.Error()
	case len(values) == 0:
		return nil, t.text + " selects nothing"
	}
	shown := make([]string, len(values))
	for i, value := range values {
		shown[i] = view.Show(value)
	}
	return values, t.text + " is " + strings.Join(shown, ", ")
}
