package apply_test

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
)

// Three objects to start from, and to come back to.
const (
	scalars, scalarOwners = `image: v1, replicas: 1`, "helm: image replicas"
	lists, listOwners     = `args: [x, z], data: {k: v}`, "helm: args data.k"
	app, appOwners        = `containers: [{name: app, image: v1}]`, "helm: containers[app] containers[app].image"
)

func withScalars() turn { return turn{do: helm(scalars), spec: scalars, owners: scalarOwners} }
func withLists() turn   { return turn{do: helm(lists), spec: lists, owners: listOwners} }
func withApp() turn     { return turn{do: helm(app), spec: app, owners: appOwners} }

// admitting gives the server a default, a webhook or a rule of validation, from this turn on.
func admitting(admit func(*unstructured.Unstructured) error) turn {
	return turn{do: func(w *world) *apply.Result {
		w.Admit = admit
		return nil
	}}
}

func has(obj *unstructured.Unstructured, names ...string) bool {
	return fields.ValueAt(obj.Object, fields.At(names...)).Present
}

func refuse(obj *unstructured.Unstructured, cause *field.Error) error {
	return apierrors.NewInvalid(obj.GroupVersionKind().GroupKind(), obj.GetName(), field.ErrorList{cause})
}

func TestConflicts(t *testing.T) {
	play(t, map[string][]turn{
		"a new field needs no force, and a rerun no request": {
			withScalars(),
			{do: patch("a: data: {k: v}"), spec: scalars + ", data: {k: v}", owners: "a: data.k; " + scalarOwners, requests: "try write"},
			{do: patch("a: data: {k: v}"), requests: "none"},
			{do: revert("a"), spec: scalars, owners: scalarOwners, requests: "try write write"},
			{do: revert("a"), requests: "none"},
		},
		"another's field needs force": {
			withScalars(),
			{do: patch("a: image: v2"), exit: problem.Conflict, conflicts: "image from helm", says: `spec.image is "v1", owned by "helm"`, requests: "try"},
			{do: patch("a --force: image: v2"), spec: "image: v2, replicas: 1", owners: "a: image; helm: replicas", conflicts: "image from helm", says: `takes fields from "helm"`},
			{do: revert("a"), spec: scalars, owners: scalarOwners},
		},
		"the same value is shared": {
			withScalars(),
			{do: patch("a: image: v1"), owners: "a: image; " + scalarOwners},
			{do: revert("a"), owners: scalarOwners},
		},
		"a removal needs force too": {
			withScalars(),
			{do: patch("a: image: null"), exit: problem.Conflict, conflicts: "image from helm", says: "the patch removes it"},
			{do: patch("a --force: image: null"), spec: "replicas: 1", owners: "helm: replicas", conflicts: "image from helm", requests: "try write write"},
			{do: revert("a"), spec: scalars, owners: scalarOwners},
		},
		"a removed entry is one conflict": {
			withApp(),
			{do: patch("a: containers: [{name: app, $patch: delete}]"), exit: problem.Conflict, conflicts: "containers[app] from helm"},
		},
		"a conflict with a patch names it": {
			withScalars(),
			{do: patch("a: data: {k: v}"), spec: scalars + ", data: {k: v}", owners: "a: data.k; " + scalarOwners},
			{do: patch("b: data: {k: w}"), exit: problem.Conflict, conflicts: "data.k from a", says: `pass --name "a" to continue`},
		},
		"two patches of one run may not disagree": {
			withScalars(),
			{do: patch("a --force: data: {k: v}", "b --force: data: {k: w}"), exit: problem.Conflict, conflicts: "data.k from a", says: "in the same run"},
		},
		"one bad patch stops the others": {
			withScalars(),
			{do: patch("a: data: {k: v}", "b: image: v2"), exit: problem.Conflict, conflicts: "image from helm"},
		},
		"patches that merge share a list": {
			withLists(),
			{do: patch("a --force: args: [{$patch: merge}, a]"), spec: "args: [x, z, a], data: {k: v}", owners: "a: args; helm: data.k", conflicts: "args from helm"},
			{do: patch("b: args: [{$patch: merge}, b]"), spec: "args: [x, z, a, b], data: {k: v}", owners: "b: args; helm: data.k"},
			{do: revert("a"), spec: "args: [x, z, b], data: {k: v}"},
			{do: revert("b"), spec: lists, owners: listOwners},
		},
		"a namesake from elsewhere is spared": {
			withScalars(),
			{do: patch("p.yaml: data: {k: v}"), spec: scalars + ", data: {k: v}", owners: scalarOwners + "; p: data.k"},
			{do: patch("p.yaml: args: [x]"), exit: problem.Conflict, says: "shares no field"},
			{do: revert("p.yaml: args: [x]"), exit: problem.Conflict, says: "shares no field"},
			{do: patch("p.yaml --force: args: [x]"), exit: problem.Conflict, says: "shares no field"},
			{do: patch("p.yaml --take-over: args: [x]"), spec: scalars + ", args: [x]", owners: scalarOwners + "; p: args", says: "restores what the patch no longer sets"},
		},
	})
}

func TestRefusals(t *testing.T) {
	play(t, map[string][]turn{
		"a list would lose entries": {
			withLists(),
			{do: patch("a --force: args: [a]"), exit: problem.Invalid, conflicts: "args from helm", says: `would drop "x", "z"`},
			{do: patch("a --force: args: [{$patch: replace}, a]"), spec: "args: [a], data: {k: v}", owners: "a: args; helm: data.k", conflicts: "args from helm"},
			{do: revert("a"), spec: lists, owners: listOwners},
		},
		"an unknown field":     {withScalars(), {do: patch("a: imagee: v2"), exit: problem.Invalid, says: `did you mean "image"`}},
		"a value of bad type":  {withScalars(), {do: patch("a: data: {k: 1}"), exit: problem.Invalid, says: "put the value in quotes"}},
		"an unknown removal":   {withScalars(), {do: patch("a: imagee: null"), exit: problem.Invalid, says: "unknown field"}},
		"a removal of nothing": {withScalars(), {do: patch("a: args: null"), requests: "none"}},
		"an immutable field": {
			withScalars(),
			admitting(func(obj *unstructured.Unstructured) error {
				return refuse(obj, field.Invalid(field.NewPath("spec", "args"), "x", "field is immutable"))
			}),
			{do: patch("a: args: [x]"), exit: problem.Invalid, says: "only deleting and creating", requests: "try read"},
		},
		"a revert that another patch depends on": {
			withScalars(),
			admitting(func(obj *unstructured.Unstructured) error {
				if has(obj, "spec", "args") && !has(obj, "spec", "data") {
					return refuse(obj, field.Required(field.NewPath("spec", "data"), "args need it"))
				}
				return nil
			}),
			{do: patch("a: data: {k: v}", "b: args: [k]"), spec: scalars + ", data: {k: v}, args: [k]", owners: "a: data.k; b: args; " + scalarOwners},
			{do: revert("a"), exit: problem.Invalid, says: "depends on this one (b)"},
			{do: revert("a", "b"), spec: scalars, owners: scalarOwners},
		},
		"a revert with no earlier values": {
			withScalars(),
			{do: patch("a --force --no-undo: image: v2"), spec: "image: v2, replicas: 1", owners: "a: image; helm: replicas", conflicts: "image from helm"},
			{do: revert("a"), exit: problem.Failed, says: "cannot restore spec.image"},
			{do: keepValues("a"), owners: scalarOwners},
		},
	})
}

func TestEditedPatches(t *testing.T) {
	play(t, map[string][]turn{
		"the first values are kept": {
			withScalars(),
			{do: patch("a --force: image: v2"), spec: "image: v2, replicas: 1", owners: "a: image; helm: replicas", conflicts: "image from helm"},
			{do: status("a: image: v3", "outdated")},
			{do: patch("a: image: v3"), spec: "image: v3, replicas: 1", requests: "try write"},
			{do: status("a: image: v3", "in place"), requests: "none"},
			{do: revert("a"), spec: scalars, owners: scalarOwners},
			{do: status("a: image: v3", "not applied")},
		},
		"a field that is edited out is restored": {
			withScalars(),
			{do: patch("a --force: image: v2, replicas: 2"), spec: "image: v2, replicas: 2", owners: "a: image replicas", conflicts: "image from helm, replicas from helm"},
			{do: patch("a: image: v2"), spec: "image: v2, replicas: 1", owners: "a: image; helm: replicas", says: "no longer sets: spec.replicas"},
		},
		"drift is a conflict, and then the value to return to": {
			withScalars(),
			{do: patch("a: data: {k: v}"), spec: scalars + ", data: {k: v}", owners: "a: data.k; " + scalarOwners},
			{do: edit("/spec/data/k", "w"), spec: scalars + ", data: {k: w}", owners: "controller: data.k; " + scalarOwners},
			{do: status("a", "drifted data.k")},
			{do: patch("a: data: {k: v}"), exit: problem.Conflict, conflicts: "data.k from controller"},
			{do: patch("a --force: data: {k: v}"), spec: scalars + ", data: {k: v}", owners: "a: data.k; " + scalarOwners, conflicts: "data.k from controller"},
			{do: revert("a"), spec: scalars + ", data: {k: w}", owners: "controller: data.k; " + scalarOwners},
		},
		"a revert leaves what somebody has changed": {
			withScalars(),
			{do: patch("a --force: image: v2"), spec: "image: v2, replicas: 1", owners: "a: image; helm: replicas", conflicts: "image from helm"},
			{do: helm("image: v3, replicas: 1"), spec: "image: v3, replicas: 1", owners: scalarOwners},
			{do: revert("a"), says: `spec.image stays as it is: "helm"`},
		},
		"a rollback returns to the version before": {
			withScalars(),
			{do: patch("a --force: image: v2"), spec: "image: v2, replicas: 1", owners: "a: image; helm: replicas", conflicts: "image from helm"},
			{do: patch("a --force: image: v3, replicas: null"), spec: "image: v3", owners: "a: image", conflicts: "replicas from helm"},
			{do: rollBack, spec: "image: v2, replicas: 1", owners: "a: image; helm: replicas"},
			{do: status("a: image: v2", "in place")},
			{do: revert("a"), spec: scalars, owners: scalarOwners},
		},
		"a webhook's value counts as the patch's": {
			withScalars(),
			admitting(func(obj *unstructured.Unstructured) error {
				if has(obj, "spec", "data", "k") {
					return unstructured.SetNestedField(obj.Object, "mutated", "spec", "data", "k")
				}
				return nil
			}),
			{do: patch("a: data: {k: v}"), spec: scalars + ", data: {k: mutated}", owners: "a: data.k; " + scalarOwners, says: `stores spec.data.k as "mutated"`},
			{do: patch("a: data: {k: v}"), says: `stores spec.data.k as "mutated"`, requests: "none"},
			{do: revert("a"), spec: scalars, owners: scalarOwners},
		},
	})
}

func TestOtherWritersInTheMiddle(t *testing.T) {
	merge := patch("a --force: args: [{$patch: merge}, a]")
	play(t, map[string][]turn{
		"an entry that comes before the dry run survives": {
			withLists(),
			{do: racing(merge, 1, edit("/spec/args/-", "c")), spec: "args: [x, z, c, a], data: {k: v}", owners: "a: args; helm: data.k",
				conflicts: "args from controller", requests: "try read try write write"},
		},
		"an entry that comes before the write survives": {
			withLists(),
			{do: racing(merge, 2, edit("/spec/args/-", "c")), spec: "args: [x, z, c, a], data: {k: v}", owners: "a: args; helm: data.k",
				conflicts: "args from controller", requests: "try write read try write write"},
		},
		"a field that is taken before the write is a conflict": {
			withLists(),
			{do: racing(patch("a: image: v2"), 2, edit("/spec/image", "c")), spec: lists + ", image: c", owners: "controller: image; " + listOwners,
				exit: problem.Conflict, conflicts: "image from controller"},
		},
		"a change of status needs no new plan": {
			withLists(),
			{do: racing(patch("a: image: v2"), 2, edit("/status", map[string]any{"ready": true})), spec: lists + ", image: v2", owners: "a: image; " + listOwners,
				requests: "try write read write"},
		},
		"an owner that acts between two writes keeps its field": {
			withLists(),
			{do: racing(merge, 3, helm(lists)), conflicts: "args from helm", requests: "try write write read write"},
		},
		"a write whose answer is lost is recognised": {
			withLists(),
			{do: losingAnswer(merge, 2), spec: "args: [x, z, a], data: {k: v}", owners: "a: args; helm: data.k", conflicts: "args from helm",
				requests: "try write write read write"},
		},
	})
}

func TestPatchesThatDependOnTheObject(t *testing.T) {
	const mirror = `a --force: containers: [{name: "*", image: {$regex: ["^", m/]}}]`
	const mirrored = "a: containers[app] containers[app].image; helm: containers[app]"
	play(t, map[string][]turn{
		"a prefix is added once, and a later entry is drift": {
			withApp(),
			{do: patch(mirror), spec: "containers: [{name: app, image: m/v1}]", owners: mirrored, conflicts: "containers[app].image from helm"},
			{do: patch(mirror), requests: "none"},
			{do: status(mirror, "in place"), requests: "none"},
			{
				do:     edit("/spec/containers/-", map[string]any{"name": "side", "image": "s"}),
				spec:   "containers: [{name: app, image: m/v1}, {name: side, image: s}]",
				owners: "a: containers[app] containers[app].image; controller: containers[side] containers[side].image; helm: containers[app]",
			},
			{do: status(mirror, "drifted containers[side].image"), requests: "none"},
			{
				do: patch(mirror), spec: "containers: [{name: app, image: m/v1}, {name: side, image: m/s}]", conflicts: "containers[side].image from controller",
				owners: "a: containers[app] containers[app].image containers[side] containers[side].image; controller: containers[side]; helm: containers[app]",
			},
			{
				do: revert("a"), spec: "containers: [{name: app, image: v1}, {name: side, image: s}]",
				owners: "controller: containers[side] containers[side].image; " + appOwners,
			},
		},
	})
}

func TestOneWriteForSeveralPurposes(t *testing.T) {
	forced := turn{do: patch("a --force: image: v2"), spec: "image: v2, replicas: 1", owners: "a: image; helm: replicas", conflicts: "image from helm"}
	play(t, map[string][]turn{
		"one patch goes and another takes its field": {
			withScalars(), forced,
			{do: exchange("a", "b --force: image: v3"), spec: "image: v3, replicas: 1", owners: "b: image; helm: replicas", conflicts: "image from helm", requests: "try try write write"},
			{do: rollBack, spec: forced.spec, owners: forced.owners},
			{do: revert("a"), spec: scalars, owners: scalarOwners},
		},
	})
}
