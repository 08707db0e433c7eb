package undo

import (
	"os"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

func golden(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile("../../../testdata/golden/" + name)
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
	if got := record.Annotation(); got != strings.Replace(text, `"version":1`, `"version":3`, 1) {
		t.Errorf("it came back as %s", got)
	}
	if got := object.Named(record.Name).Manager; got != manager {
		t.Errorf("its name now gives the manager %s", got)
	}
	if got := formerKey(manager); got != golden(t, "annotation.txt") {
		t.Errorf("its annotation is now %s", got)
	}
}

func TestRecordComesBackAsItWasStored(t *testing.T) {
	keyed := Field{Difference: fields.Difference{Path: fields.At("spec", "args"), Form: fields.Leaf}, Intent: Merge, Edit: []any{map[string]any{"$patch": "merge", "$key": "="}}}
	for name, record := range map[string]Record{
		"plain":          {},
		"reason and set": {Reason: "incident", PatchSet: "platform"},
		"keyed edit":     {Fields: []Field{keyed}},
		"subresource":    {Subresource: "resize"},
		"restart":        {Restart: Restart{Token: "t", Workloads: map[string]string{"deployment.apps/web": "t"}}},
	} {
		for _, record.Companion = range []string{"", "elsewhere"} {
			text := record.Annotation()
			read, err := Decode(text, "")
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			if read.Annotation() != text || read.Reason != record.Reason || read.PatchSet != record.PatchSet ||
				read.Subresource != record.Subresource || !read.Restart.Equal(record.Restart) {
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
		`{"version":4,"fields":"otherwise"}`: "use a newer kpatch",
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
			if found := fields.ValueAt(content, path); found.Present {
				t.Fatalf("the revert sets %s to %v", path, found.Value)
			}
		}
	})
}
