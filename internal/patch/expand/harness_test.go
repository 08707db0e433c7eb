package expand

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/testing/simulate"
)

var builtinTypes managedfields.TypeConverter = applyconfigurations.NewTypeConverter(scheme.Scheme)

// example is a patch beside an object, and what should come of it.
type example struct {
	base, patch string
	// want is the content afterwards. If it is empty, that is base.
	want string
	// warning is part of the only warning, and failure part of the error.
	warning, failure string
	class            problem.Class
}

// subject is a kind under test. Its examples give only what stands at a path, such as a pod's spec.
type subject struct {
	apiVersion, kind string
	at               []string
}

var (
	widget    = subject{"simulate.test/v1", "Widget", []string{"spec"}}
	pod       = subject{"v1", "Pod", []string{"spec"}}
	secret    = subject{"v1", "Secret", nil}
	configMap = subject{"v1", "ConfigMap", nil}
)

func (s subject) content(text string) map[string]any {
	content := simulate.Parse(s.nest(text))
	if content["metadata"] == nil {
		content["metadata"] = map[string]any{}
	}
	return content
}

// nest keeps each line of a text at its number.
func (s subject) nest(text string) string {
	if text == "" {
		text = "{}"
	}
	if len(s.at) == 0 || strings.HasPrefix(text, "[") {
		return text
	}
	return "{" + strings.Join(s.at, ": {") + ": " + text + strings.Repeat("}", len(s.at))
}

func (s subject) input(t testing.TB, patchType manifest.Type, base, patch string) (Input, error) {
	t.Helper()
	obj := &unstructured.Unstructured{Object: s.content(base)}
	obj.SetAPIVersion(s.apiVersion)
	obj.SetKind(s.kind)
	obj.SetName("x")
	in := Input{Object: obj, Base: s.content(base), Live: s.content(base)}
	in.Schema = fields.Schema{ParseableType: simulate.Widget().Schema, KeysOf: func(fields.Path) []string { return nil }}
	if s.kind != widget.kind {
		empty, err := builtinTypes.ObjectToTyped(&unstructured.Unstructured{Object: map[string]any{"apiVersion": s.apiVersion, "kind": s.kind}})
		if err != nil {
			t.Fatal(err)
		}
		in.Schema.ParseableType = typed.ParseableType{Schema: empty.Schema(), TypeRef: empty.TypeRef()}
	}
	patches, err := manifest.Read(manifest.Input{Inline: []string{s.nest(patch)}, Fragments: true, Type: patchType})
	if err != nil {
		return in, err
	}
	in.Patch, err = patches[0].As(obj.GroupVersionKind().GroupKind())
	return in, err
}

func (s subject) expand(t *testing.T, patchType manifest.Type, base, patch string) (Result, error) {
	t.Helper()
	in, err := s.input(t, patchType, base, patch)
	if err != nil {
		return Result{}, err
	}
	body := runtime.DeepCopyJSON(in.Patch.Body)
	result, err := Expand(in)
	if !fields.Equal(body, in.Patch.Body) || !fields.Equal(in.Base, s.content(base)) || !fields.Equal(in.Live, s.content(base)) {
		t.Error("Expand changed its input")
	}
	return result, err
}

func (s subject) check(t *testing.T, patchType manifest.Type, examples map[string]example) {
	t.Helper()
	for name, e := range examples {
		t.Run(name, func(t *testing.T) {
			result, err := s.expand(t, patchType, e.base, e.patch)
			if e.failure != "" {
				if class := max(e.class, problem.Invalid); err == nil || !strings.Contains(err.Error(), e.failure) || problem.ClassOf(err) != class {
					t.Fatalf("got %v (exit %d), want %q (exit %d)", err, problem.ClassOf(err), e.failure, class)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			if e.want == "" {
				e.want = e.base
			}
			if want := s.content(e.want); !fields.Equal(result.Content, want) {
				t.Errorf("got  %s\nwant %s", fields.JSON(result.Content), fields.JSON(want))
			}
			if got := strings.Join(result.Warnings, "\n"); !strings.Contains(got, e.warning) || len(result.Warnings) != min(len(e.warning), 1) {
				t.Errorf("got warnings %q, want %q", got, e.warning)
			}
			checkEditsHold(t, result)
		})
	}
}

// checkEditsHold asserts what undo relies on: making a recorded edit again changes nothing.
func checkEditsHold(t *testing.T, result Result) {
	t.Helper()
	for path, edit := range result.Edits {
		// An entry with no name has a path only once the server has given it the default, an empty one.
		if strings.Contains(path.String(), "=]") {
			continue
		}
		value := fields.ValueAt(result.Content, path)
		if again := fields.Overlay(edit.Patch, value, edit.Keys); !again.Equal(value) {
			t.Errorf("%s: the edit %s turns %s into %s", path, fields.JSON(edit.Patch), fields.JSON(value.Value), fields.JSON(again.Value))
		}
	}
}
