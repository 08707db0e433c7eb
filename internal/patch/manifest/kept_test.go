package manifest

import (
	"encoding/json"
	"testing"

	"kpatch.io/kpatch/internal/kube/fields"
)

func TestKeptPatchComesBackTheSame(t *testing.T) {
	patches, err := Read(Input{Files: []string{"../../../examples"}, Recursive: true, ForStream: true, Fragments: true})
	if len(patches) == 0 {
		t.Fatal(err)
	}
	for patchType, texts := range map[Type][]string{
		NativePatch: {
			`data: {a: {$yaml: {mode: 0644, 500: on, at: 12:30, v: 1.10, list: [{$patch: merge}, 0x1F, {$patch: delete, name: x}], gone: null}}, $$b: "<\u0085\u2028\U0001F600\x7f"}`,
			`data: {a: {$lines: ["0644", {text: "1.0", after: x}]}, b: {$default: "1"}, c: {$regex: [a, b]}, d: "\u0085\x7f\ufeff"}`,
			`spec: {big: 9007199254740993, small: 1e-7, args: [{$patch: merge, $key: "="}, --a=1], $deleteFromPrimitiveList/args: [--b], m: {$patch: replace}}`,
		},
		StrategicPatch: {`spec: {$setElementOrder/a: [{name: x}], b: null}`},
		MergePatch:     {`spec: {$yaml: {a: 0644}}`},
		JSONPatch:      {`[{op: add, path: /spec/a/-, value: {b: 1}}]`},
	} {
		inline, err := Read(Input{Inline: texts, Type: patchType, Fragments: true})
		if err != nil {
			t.Fatal(err)
		}
		patches = append(patches, inline...)
	}
	for _, p := range patches {
		if p.Drops || p.Subresource == Status {
			continue
		}
		again := ReadKept(p.Kept())
		if again == nil || again.Type != p.Type || fields.JSON(again.Body) != fields.JSON(p.Body) || len(again.Operations()) != len(p.Operations()) ||
			string(again.Kept()) != string(p.Kept()) {
			t.Errorf("%v: %s came back as %+v", p.At, p.Kept(), again)
		}
	}
}

func TestKeptTextNamesNoTargetOrSetting(t *testing.T) {
	p := ReadKept(json.RawMessage(`{"body":{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"other","annotations":{"kpatch.io/pin":"true"}},"data":{"a":"b"}}}`))
	if p == nil || p.Ref.Name != "" || p.Settings.Pin != nil || fields.JSON(p.Body) != `{"data":{"a":"b"}}` {
		t.Errorf("got %+v", p)
	}
	for _, text := range []string{``, `{}`, `{"type":"other","body":{}}`, `{"yaml":"a: 1\n---\nb: 1"}`, `{"body":{"$patch":"delete"}}`} {
		if p := ReadKept(json.RawMessage(text)); p != nil {
			t.Errorf("%s: got %+v", text, p)
		}
	}
}
