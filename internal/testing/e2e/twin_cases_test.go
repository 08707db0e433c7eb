package e2e

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/testing/simulate"
	"kpatch.io/kpatch/internal/testing/twins"
)

// A move is one step of a written history: a way for the owner to write and its manifest, or a patch's name and text.
// A patch with no text is reverted.
type move struct{ by, text string }

func TestWrittenHistoriesEndAsTheOwnerWants(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.defineTwinKinds()
	client, err := cluster.New(shared.Config)
	check(t, err)
	const app, side = `{name: app, image: "web:1"}`, `{name: side, image: "side:1"}`
	service := func(selector string) string { return "spec: {clusterIP: None, selector: " + selector + "}" }
	shape := func(value string) string { return "spec: {free: {kept: 1, shape: " + value + "}}" }
	patched := func(value string) string { return inFree("shape: " + value)[0] }
	for name, c := range map[string]struct {
		kind        *twinKind
		moves       []move
		field, want string
	}{
		"dropped-key": {serviceTwins(), []move{
			{"client", service(`{a: "1"}`)}, {"p", service("null")}, {"client", service(`{c: "2"}`)}, {"q", service("null")}, {"p", ""}, {"q", ""}, {"client", service(`{c: "2"}`)},
		}, "selector", `{"c":"2"}`},
		"map-to-string": {customTwins(), []move{{"server", shape(`{c: "1"}`)}, {"p", patched("null")}, {"q", patched(`"2"`)}, {"p", ""}, {"q", ""}}, "free", `{"kept":1,"shape":{"c":"1"}}`},
		"map-to-list":   {customTwins(), []move{{"server", shape(`{c: "1"}`)}, {"p", patched("null")}, {"q", patched(`["2"]`)}, {"p", ""}, {"q", ""}}, "free", `{"kept":1,"shape":{"c":"1"}}`},
		"absent-to-list": {customTwins(), []move{
			{"server", inFree("kept: 1")[0]}, {"p", patched(`{c: "1"}`)}, {"p", patched(`["1"]`)}, {"q", patched(`{d: "2"}`)}, {"p", ""}, {"q", ""},
		}, "free", `{"kept":1}`},
		"replaced": {containerTwins(), []move{
			{"server", withContainers(app + ", " + side)}, {"q", withContainers("{name: side, env: [{name: E, value: v}]}")}, {"replace", withContainers(app + ", " + side)},
			{"q", withContainers("{name: side, $patch: delete}")}, {"q", ""},
		}, "images", `["web:1","side:1"]`},
		"dropped-map": {customTwins(), []move{
			{"server", inFree("kept: 1, deep: {opts: {o: 1}}")[0]}, {"p", inFree("deep: {opts: null}")[0]}, {"server", inFree("kept: 1")[0]}, {"p", ""}, {"server", inFree("kept: 1")[0]},
		}, "free", `{"kept":1}`},
		"default": {customTwins(), []move{
			{"server", "spec: {mode: m2, size: 1}"}, {"p", "spec: {mode: m3, size: 2}"}, {"server", "spec: {plain: [x]}"}, {"p", ""},
		}, "mode", `"m2"`},
	} {
		t.Run(name, func(t *testing.T) {
			object := c.kind.in(s, name)
			kpatch := inProcess{t.Context(), fleet.Connection{Client: client, Namespace: s.namespace}, []string{c.kind.resource.GroupResource().String(), name}}
			var live *unstructured.Unstructured
			for _, m := range c.moves {
				var err error
				switch {
				case m.by == "server":
					_, err = object.Apply("helm", simulate.Parse(m.text), true)
				case m.by == "client":
					_, err = object.ClientApply("kubectl-client-side-apply", live, simulate.Parse(m.text))
				case m.by == "replace":
					_, err = object.Replace("kubectl-replace", live, simulate.Parse(m.text))
				case m.text == "":
					err = kpatch.Revert(m.by)
				default:
					err = kpatch.Apply(m.by, twins.Patch{Text: m.text}, true)
				}
				check(t, err)
				live, err = object.Get()
				check(t, err)
			}
			got := fields.ValueAt(live.Object, fields.At("spec", c.field)).Value
			if c.field == "images" {
				got = imagesOf(live)
			}
			expectSame(t, c.want, fields.JSON(got))
		})
	}
}

func imagesOf(podTemplate *unstructured.Unstructured) []any {
	var images []any
	for _, container := range fields.Holding(podTemplate.Object).Key("template").Key("spec").Key("containers").Entries() {
		images = append(images, fields.Holding(container).Key("image").Value)
	}
	return images
}
