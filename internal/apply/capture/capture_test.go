package capture_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/capture"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/render"
	"kpatch.io/kpatch/internal/testing/randompatch"
	"kpatch.io/kpatch/internal/testing/simulate"
)

const (
	gizmo      = "apiVersion: language.test/v1, kind: Gizmo, metadata: {name: x}, "
	definition = "apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: x}, "
	role       = "apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: x}, "
	service    = "apiVersion: v1, kind: Service, metadata: {name: x}, "
)

var schemaOf = render.SchemasAmong([]*unstructured.Unstructured{{Object: simulate.Parse(randompatch.GizmoDefinition)}})

// liveObject has a last-applied annotation that applier has written, and some fields, given as FieldsV1, for each of its other managers.
func liveObject(t *testing.T, text, applied, applier string, owned map[string]string) capture.Live {
	t.Helper()
	obj := &unstructured.Unstructured{Object: simulate.Parse("{" + text + "}")}
	obj.SetAnnotations(map[string]string{object.LastApplied: fields.JSON(simulate.Parse("{" + applied + "}"))})
	entry := func(manager, tree string) any {
		return map[string]any{"manager": manager, "operation": "Update", "apiVersion": obj.GetAPIVersion(), "fieldsV1": simulate.Parse(tree)}
	}
	entries := []any{entry(applier, `{"f:metadata": {"f:annotations": {"f:`+object.LastApplied+`": {}}}}`)}
	for manager, tree := range owned {
		entries = append(entries, entry(manager, tree))
	}
	fields.Put(obj.Object, fields.At("metadata", "managedFields"), entries)
	state, err := undo.Load(obj)
	if err != nil {
		t.Fatal(err)
	}
	schema, err := schemaOf(obj)
	if err != nil {
		t.Fatal(err)
	}
	return capture.Live{Ref: object.RefOf(obj), Schema: schema, State: state}
}

func TestWhatCountsAsAHandEdit(t *testing.T) {
	const client, label = "kubectl-client-side-apply", `{"f:metadata": {"f:labels": {"f:team": {}}}}`
	for name, tt := range map[string]struct {
		live, applied, applier string
		owned                  map[string]string
		// before is what differs from live, as a merge patch of it.
		before  string
		unknown int
	}{
		"a removal on an edited object": {
			live: gizmo + "spec: {size: 1}", applied: gizmo + "spec: {note: a}", applier: client, owned: map[string]string{"kubectl-label": label}, before: "spec: {note: a}",
		},
		"a removal with no trace of an editor": {live: gizmo + "spec: {size: 1}", applied: gizmo + "spec: {note: a}", applier: client},
		"a removal nearer to a controller": {
			live: gizmo + "spec: {size: 2}", applied: gizmo + "spec: {note: a}", applier: client,
			owned: map[string]string{"kubectl-label": label, "operator": `{"f:spec": {"f:size": {}}}`},
		},
		"a controller's taint": {
			live: "apiVersion: v1, kind: Node, metadata: {name: x}, spec: {taints: [{key: gpu}, {key: node.kubernetes.io/not-ready}]}", applier: client,
			owned: map[string]string{"kubectl-edit": `{"f:spec": {"f:taints": {}}}`}, before: "spec: {taints: [{$patch: replace}, {key: node.kubernetes.io/not-ready}]}",
		},
		"a field that the schema prunes": {live: gizmo + "spec: {size: 1}", applied: gizmo + "spec: {colour: red, note: null}", applier: client, owned: map[string]string{"kubectl-label": label}},
		"a field that a webhook drops": {
			live: gizmo + "spec: {size: 1}", applied: gizmo + "spec: {note: a}", applier: client, owned: map[string]string{"kubectl-edit": `{"f:spec": {"f:size": {}}}`, "sender": `{"f:spec": {"f:note": {}}}`},
		},
		"a zero that the server drops":        {live: definition + "spec: {group: a}", applied: definition + "spec: {group: a, preserveUnknownFields: false}", applier: client, owned: map[string]string{"kubectl-label": label}},
		"a controller's copy of last-applied": {live: gizmo + "spec: {size: 1}", applied: "apiVersion: language.test/v1, kind: Parent, metadata: {name: x}, spec: {note: a}", applier: "operator"},
		"a value that somebody else sets too": {
			live: gizmo + "spec: {size: 2}", applied: gizmo + "spec: {size: 3}", applier: client,
			owned: map[string]string{"kubectl-edit": `{"f:spec": {"f:size": {}}}`, "operator": `{"f:spec": {"f:size": {}}}`},
		},
		"a value that is the default": {
			live: gizmo + "spec: {size: 1}", applied: gizmo + "spec: {size: 3}", applier: client,
			owned: map[string]string{"kubectl-edit": `{"f:spec": {"f:size": {}}}`}, before: "spec: {size: 3}",
		},
		"an edit that saved last-applied": {
			live: gizmo + "spec: {size: 2}", applied: gizmo + "spec: {size: 2}", applier: "kubectl-edit",
			owned: map[string]string{"kubectl-patch": `{"f:spec": {"f:size": {}}}`}, before: "spec: {size: null}", unknown: 1,
		},
		"a schema's defaults in an atomic list": {
			live: gizmo + "spec: {routes: [{host: new, weight: 100}, {host: a, weight: 100}]}", applied: gizmo + "spec: {routes: [{host: a}]}", applier: client,
			owned: map[string]string{"kubectl-edit": `{"f:spec": {"f:routes": {}}}`}, before: "spec: {routes: [{$patch: replace}, {host: a, weight: 100}]}",
		},
		"a built-in default in an atomic list": {
			live: role + "subjects: [{kind: User, name: a, apiGroup: rbac.authorization.k8s.io}]", applied: role + "subjects: [{kind: User, name: a}]", applier: client,
			owned: map[string]string{"kubectl-edit": `{"f:subjects": {}}`},
		},
		"a removed entry, in its place": {
			live: service + "spec: {ports: [{port: 1, protocol: TCP}, {port: 3, protocol: TCP}]}", applied: service + "spec: {ports: [{port: 1}, {port: 2}, {port: 3}]}", applier: client,
			owned:  map[string]string{"kubectl-label": label},
			before: "spec: {ports: [{$patch: replace}, {port: 1, protocol: TCP}, {port: 2, protocol: TCP}, {port: 3, protocol: TCP}]}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			live := liveObject(t, tt.live, tt.applied, tt.applier, tt.owned)
			edits := capture.ByEditors(live, undo.IsHandEditor)
			want := fields.Overlay(simulate.Parse("{"+tt.before+"}"), fields.Holding(live.Content), nil).Value
			if diff := cmp.Diff(want, any(edits.Before)) + cmp.Diff(live.Content, edits.After); diff != "" || len(edits.Unknown) != tt.unknown {
				t.Errorf("unknown: %q\n%s", edits.Unknown, diff)
			}
		})
	}
}
