package apply_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/problem"
)

// dropping makes the server remove one field of the spec from an object that has another.
func dropping(field, given string) turn {
	return admitting(func(obj *unstructured.Unstructured) error {
		if has(obj, "spec", given) {
			unstructured.RemoveNestedField(obj.Object, "spec", field)
		}
		return nil
	})
}

func storingImage(image string) turn {
	return admitting(func(obj *unstructured.Unstructured) error {
		return unstructured.SetNestedField(obj.Object, image, "spec", "image")
	})
}

func TestWhatTheServerMakesOfAPatch(t *testing.T) {
	play(t, map[string][]turn{
		"a consequence is recorded and restored": {
			withScalars(), dropping("image", "args"),
			{do: patch("a: args: [x]"), spec: "args: [x], replicas: 1", owners: "a: args; helm: replicas", says: "the server also removes spec.image"},
			{do: patch("a: args: [x]"), requests: "none"},
			{do: revert("a"), spec: scalars, owners: scalarOwners},
		},
		"a field that any write loses is no consequence": {
			withScalars(), dropping("image", "replicas"),
			{do: patch("a: args: [x]"), exit: problem.Invalid, says: "the server would remove spec.image"},
		},
		"a dropped value is refused": {
			withScalars(), dropping("args", "replicas"),
			{do: patch("a: args: [x]"), exit: problem.Invalid, says: "spec.args: the server drops this field"},
			{do: patch("a: args: [x], data: null"), exit: problem.Invalid, says: "spec.args: the server drops this field"},
		},
		"an ignored value is refused": {
			withScalars(), storingImage("v1"),
			{do: patch("a --force: image: v2"), exit: problem.Invalid, says: `ignores this value, and keeps "v1"`},
		},
	})
}

func TestReruns(t *testing.T) {
	const both = "args: [x, z], image: '1.1'"
	applied := turn{do: patch("a: " + both), spec: both + ", replicas: 1", owners: "a: args image; helm: replicas"}
	start := turn{do: helm("replicas: 1"), spec: "replicas: 1", owners: "helm: replicas"}
	play(t, map[string][]turn{
		"any edit makes a patch outdated": {
			start, applied,
			{do: status("a: args: [x], image: '1.1'", "outdated")},
			{do: status("a: args: [x, z], image: '1.10'", "outdated")},
			{do: status("a: args: [x, z]", "outdated")},
			{do: status("a: "+both+", data: null", "outdated")},
		},
		"the values leave a record under no-undo": {
			start, applied,
			{do: patch("a --no-undo: " + both), says: "takes the earlier values out"},
			{do: patch("a --no-undo: " + both), requests: "try"},
			{do: revert("a"), exit: problem.Failed, says: "--no-undo"},
		},
		"an overwritten value is named": {
			start, applied,
			{do: edit("/spec/image", "hotfix"), spec: "args: [x, z], image: hotfix, replicas: 1", owners: "a: args; controller: image; helm: replicas"},
			{do: patch("a --force: " + both), spec: applied.spec, owners: applied.owners, conflicts: "image from controller", says: `"controller" has set to "hotfix"`},
		},
		"a wrong name gets the right ones": {start, applied, {do: revert("b"), says: "has no patch called b (its patches: a)"}},
	})
}
