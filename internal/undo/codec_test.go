package undo

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/object"
)

func golden(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile("../../testdata/golden/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(text))
}

func TestGoldenRecordIsReadWhole(t *testing.T) {
	text, manager := golden(t, "record-v1.json"), golden(t, "manager.txt")
	record, err := Decode(text, manager)
	if err != nil {
		t.Fatal(err)
	}
	if got := record.Annotation(); got != text {
		t.Errorf("it came back as %s", got)
	}
	if got := object.Named(record.Name).Manager; got != manager {
		t.Errorf("its name now gives the manager %s", got)
	}
	if got := AnnotationKey(manager); got != golden(t, "annotation.txt") {
		t.Errorf("its annotation is now %s", got)
	}
}

func TestRecordHasTheOldestFormatThatRevertsRightly(t *testing.T) {
	edited := func(intent Intent, edit any) []Field {
		return []Field{{Difference: fields.Difference{Path: fields.At("spec", "args"), Form: fields.Leaf}, Intent: intent, Edit: edit}}
	}
	for name, c := range map[string]struct {
		record Record
		want   int
	}{
		"plain":              {Record{}, 1},
		"reason and set":     {Record{Reason: "incident", PatchSet: "platform"}, 1},
		"released directive": {Record{Fields: edited(Merge, []any{map[string]any{"$patch": "delete", "$value": "-v"}})}, 1},
		"keyed edit":         {Record{Fields: edited(Merge, []any{map[string]any{"$patch": "merge", "$key": "="}})}, 2},
		"subresource":        {Record{Subresource: "resize"}, 2},
		"restart":            {Record{Restart: Restart{Token: "t", Workloads: map[string]string{"deployment.apps/web": "t"}}}, 2},
		"restart of nobody":  {Record{Restart: Restart{Token: "t"}}, 1},
	} {
		for _, companion := range []string{"", "elsewhere"} {
			c.record.Companion = companion
			text := c.record.Annotation()
			if !strings.HasPrefix(text, fmt.Sprintf(`{"version":%d,`, c.want)) {
				t.Errorf("%s: want version %d, got %s", name, c.want, text)
			}
			read, err := Decode(text, "")
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			if read.Annotation() != text || read.Reason != c.record.Reason || read.PatchSet != c.record.PatchSet ||
				read.Subresource != c.record.Subresource || !read.Restart.Equal(c.record.Restart) {
				t.Errorf("%s: %s came back as %+v", name, text, read)
			}
		}
	}
}

func TestDecodeRefuses(t *testing.T) {
	with := func(fields string) string { return `{"version":1,"manager":"m","fields":[` + fields + `]}` }
	const field = `{"path":["f:data"],"intent":"set"}`
	for text, want := range map[string]string{
		"":                                   "not JSON with a format version",
		`{"version":3,"fields":"otherwise"}`: "use a newer kpatch",
		strings.Repeat(" ", MaxRecordSize+1): "is larger than",
		`{"version":1,"manager":"other"}`:    "another field manager",
		`{"version":1,"fields":"hunter2"}`:   "a value has the wrong type",
		with(field + "," + field):            "out of order",
		with(`{"path":["f:metadata","f:namespace"],"intent":"set"}`):       "no patch can change",
		with(`{"path":["f:data"],"intent":"steal"}`):                       "intent or form is unknown",
		with(`{"path":["f:data"],"intent":"set","owners":[0]}`):            "owner that is not listed",
		with(`{"path":["f:data"],"intent":"set","before":{"sha256":"0"}}`): "only a hash",
	} {
		if _, err := Decode(text, "m"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzRecordNeverLeavesItsObject(f *testing.F) {
	manager := golden(f, "manager.txt")
	var live unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(golden(f, "object.yaml")), &live); err != nil {
		f.Fatal(err)
	}
	f.Add(golden(f, "record-v1.json"))
	f.Fuzz(func(t *testing.T, text string) {
		record, err := Decode(text, manager)
		if err != nil {
			return
		}
		state, err := Load(&live)
		if err != nil {
			t.Fatal(err)
		}
		state.Drifted(record)
		content, _ := state.With(manager, record).Revert(record, RevertOptions{}).Render(state)
		for _, path := range []fields.Path{fields.At("kind"), fields.At("metadata", "name"), fields.At("metadata", "namespace"), fields.At("metadata", "uid")} {
			if v, found := fields.Lookup(content, path); found {
				t.Fatalf("the revert sets %s to %v", path, v)
			}
		}
	})
}
