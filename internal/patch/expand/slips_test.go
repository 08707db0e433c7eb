package expand

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/testing/simulate"
)

func TestPortThatIsKeyedByNameNeedsNoProtocol(t *testing.T) {
	in, err := widget.input(t, "", "{ports: [{name: web, port: 80, protocol: HTTP}]}", "{ports: [{name: web, port: 80, targetPort: 8080}]}")
	if err != nil {
		t.Fatal(err)
	}
	in.Schema.ParseableType = simulate.NewKind(schema.FromAPIVersionAndKind(widget.apiVersion, widget.kind), `
spec:
  type: object
  properties:
    ports:
      type: array
      x-kubernetes-list-type: map
      x-kubernetes-list-map-keys: [name]
      items: {type: object, properties: {name: {type: string}, protocol: {type: string}, port: {type: integer}, targetPort: {type: integer}}}
`).Schema
	result, err := Expand(in)
	if want := widget.content("{ports: [{name: web, port: 80, protocol: HTTP, targetPort: 8080}]}"); err != nil || !fields.Equal(result.Content, want) {
		t.Errorf("got %s and the error %v, want %s", fields.JSON(result.Content), err, fields.JSON(want))
	}
}

func TestMergePatchMayCorrectAContainersName(t *testing.T) {
	const corrected = "{containers: [{name: reloader}]}"
	widget.check(t, manifest.MergePatch, map[string]example{
		"with no image": {base: "{containers: [{name: reloder}]}", patch: corrected, want: corrected},
	})
}
