package apply_test

import (
	"testing"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/problem"
)

// selected applies a patch to an object that a selector chose.
func selected(text string) action {
	return func(w *world) *apply.Result {
		chosen := w.patchOf(text)
		chosen.Selected = true
		return w.commit(w.engine.Plan(w.t.Context(), w.resource, w.Get(), planner.Request{Apply: []*planner.Patch{chosen}}))
	}
}

func TestJSONPatchesActOnce(t *testing.T) {
	const (
		appending = "a --force: [{op: add, path: /spec/args/-, value: v}]"
		removing  = "a --force: [{op: remove, path: /spec/args/0}]"
		taken     = "args from helm"
	)
	play(t, map[string][]turn{
		"an append": {
			{do: helm("args: [x]"), spec: "args: [x]", owners: "helm: args"},
			{do: patch(appending), spec: "args: [x, v]", owners: "a: args", conflicts: taken},
			{do: patch(appending), requests: "none"},
			{do: status(appending, "in place")},
			{do: helm("args: [z]"), spec: "args: [z]", owners: "helm: args"},
			{do: status(appending, "drifted args")},
			{do: patch(appending), spec: "args: [z, v]", owners: "a: args", conflicts: taken},
			{do: revert("a"), spec: "args: [z]", owners: "helm: args"},
		},
		"a removal by index": {
			{do: helm("args: [x, z]"), spec: "args: [x, z]", owners: "helm: args"},
			{do: patch(removing), spec: "args: [z]", owners: "a: args", conflicts: taken},
			{do: patch(removing), requests: "none"},
			{do: helm("args: [p, q]"), spec: "args: [p, q]", owners: "helm: args"},
			{do: status(removing, "drifted args")},
			{do: status("a", "drifted args")},
			{do: patch(removing), spec: "args: [q]", owners: "a: args", conflicts: taken},
			{do: revert("a"), spec: "args: [p, q]", owners: "helm: args"},
		},
		"a controller's edit is no reason to append again": {
			{do: helm("args: [x]"), spec: "args: [x]", owners: "helm: args"},
			{do: patch(appending), spec: "args: [x, v]", owners: "a: args", conflicts: taken},
			{do: edit("/spec/args/-", "c"), spec: "args: [x, v, c]", owners: "controller: args"},
			{do: patch(appending), requests: "none"},
			{do: revert("a"), spec: "args: [x, c]"},
		},
		"two share a list, and keep their places": {
			{do: helm("args: [x, z]"), spec: "args: [x, z]", owners: "helm: args"},
			{do: patch(appending, "b: [{op: add, path: /spec/args/0, value: w}]"), spec: "args: [w, x, z, v]", owners: "b: args", conflicts: taken},
			{do: patch(appending, "b: [{op: add, path: /spec/args/0, value: w}]"), requests: "none"},
			{do: revert("a"), spec: "args: [w, x, z]"},
			{do: revert("b"), spec: "args: [x, z]", owners: "helm: args"},
		},
		"a later patch does not shift an index": {
			withApp(),
			{do: patch("a: [{op: add, path: /spec/containers/0/args, value: [v]}]"), spec: "containers: [{name: app, image: v1, args: [v]}]", owners: "a: containers[app] containers[app].args; " + appOwners},
			{
				do: patch("b: [{op: add, path: /spec/containers/0, value: {name: side}}]"), spec: "containers: [{name: side}, {name: app, image: v1, args: [v]}]",
				owners: "a: containers[app] containers[app].args; b: containers[side]; " + appOwners,
			},
			{do: patch("a: [{op: add, path: /spec/containers/0/args, value: [v]}]"), requests: "none"},
			{do: status("a", "in place")},
		},
		"a test sees the object without the patch": {
			withScalars(),
			{do: patch("a --force: [{op: test, path: /spec/image, value: v0}, {op: replace, path: /spec/image, value: v2}]"), exit: problem.Conflict, says: "test /spec/image", requests: "none"},
			{do: patch("a --force: [{op: test, path: /spec/image, value: v1}, {op: replace, path: /spec/image, value: v2}]"), spec: "image: v2, replicas: 1", owners: "a: image; helm: replicas", conflicts: "image from helm"},
			{do: patch("a --force: [{op: test, path: /spec/image, value: v1}, {op: replace, path: /spec/image, value: v2}]"), requests: "none"},
			{do: helm("image: v3, replicas: 1"), spec: "image: v3, replicas: 1", owners: scalarOwners},
			{do: status("a", "drifted image")},
		},
		"another's field needs force": {
			withScalars(),
			{do: patch("a: [{op: remove, path: /spec/image}]"), exit: problem.Conflict, conflicts: "image from helm", says: "the patch removes it"},
		},
		"an absent key": {
			withScalars(),
			{do: patch("a: [{op: remove, path: /spec/probe}]"), requests: "none"},
			{do: status("a: [{op: remove, path: /spec/probe}]", "in place")},
		},
		"with no record of values it would act twice": {
			{do: helm("args: [x]"), spec: "args: [x]", owners: "helm: args"},
			{do: patch("a --force --no-undo: [{op: add, path: /spec/args/-, value: v}]"), exit: problem.Invalid, says: "leave --no-undo out"},
			{do: patch("a --no-undo: [{op: add, path: /spec/image, value: v}]"), spec: "args: [x], image: v", owners: "a: image; helm: args"},
			{do: patch("a --no-undo: [{op: add, path: /spec/image, value: v}]"), requests: "none"},
		},
	})
}

func TestWildcardsFollowTheObject(t *testing.T) {
	const (
		mirror    = "a --force: containers: [{name: '*', image: {$regex: ['^', m/]}}]"
		mirrored  = "a: containers[app] containers[app].image"
		twoImages = "containers: [{name: app, image: v1}, {name: side, image: s1}]"
	)
	play(t, map[string][]turn{
		"a later entry is drift": {
			withApp(),
			{do: patch(mirror), spec: "containers: [{name: app, image: m/v1}]", owners: mirrored + "; helm: containers[app]", conflicts: "containers[app].image from helm"},
			{do: patch(mirror), requests: "none"},
			{
				do: edit("/spec/containers/-", map[string]any{"name": "side", "image": "s1"}), spec: "containers: [{name: app, image: m/v1}, {name: side, image: s1}]",
				owners: mirrored + "; controller: containers[side] containers[side].image; helm: containers[app]",
			},
			{do: status(mirror, "drifted containers[side].image")},
			{do: status("a", "drifted containers[side].image")},
			{
				do: patch(mirror), spec: "containers: [{name: app, image: m/v1}, {name: side, image: m/s1}]", conflicts: "containers[side].image from controller",
				owners: mirrored + " containers[side] containers[side].image; controller: containers[side]; helm: containers[app]",
			},
			{do: revert("a"), spec: twoImages, owners: "controller: containers[side] containers[side].image; " + appOwners},
		},
		"the owner's new value is rewritten once, in one write": {
			withApp(),
			{do: patch(mirror), requests: "try write", spec: "containers: [{name: app, image: m/v1}]", owners: mirrored + "; helm: containers[app]", conflicts: "containers[app].image from helm"},
			{do: helm("containers: [{name: app, image: v2}]"), spec: "containers: [{name: app, image: v2}]", owners: "a: containers[app]; " + appOwners},
			{do: patch(mirror), spec: "containers: [{name: app, image: m/v2}]", owners: mirrored + "; helm: containers[app]", conflicts: "containers[app].image from helm"},
			{do: revert("a"), spec: "containers: [{name: app, image: v2}]", owners: appOwners},
		},
		"an entry that the same run adds is not": {
			withApp(),
			{
				do: patch(mirror, "b: containers: [{name: side, image: s1}]"), spec: "containers: [{name: app, image: m/v1}, {name: side, image: s1}]",
				owners: mirrored + "; b: containers[side] containers[side].image; helm: containers[app]", conflicts: "containers[app].image from helm",
			},
			{do: patch(mirror, "b: containers: [{name: side, image: s1}]"), requests: "none"},
		},
		"nothing to do is in place": {
			withApp(),
			{do: patch("a: containers: [{name: '*', image: {$default: v0}}]"), requests: "none"},
			{do: status("a: containers: [{name: '*', image: {$default: v0}}]", "in place")},
			{do: status(mirror, "not applied")},
		},
		"a missing entry fails only a named target": {
			withApp(),
			{do: patch("a: replicas: 2, containers: [{name: db, $patch: update, image: x}]"), exit: problem.NotFound, says: "the list has: name=app"},
			{do: selected("a: replicas: 2, containers: [{name: db, $patch: update, image: x}]"), says: "left alone, as it has no spec.containers[name=db]", requests: "none"},
		},
	})
}

func TestKeyedEditsShareAList(t *testing.T) {
	const (
		rules  = "rules: [{id: 1, weight: 1, host: a}, {id: 2, weight: 2}]"
		first  = "a --force: rules: [{$patch: merge, $key: id}, {id: 1, weight: 9}]"
		second = "b: rules: [{$patch: merge, $key: id}, {id: 1, host: b}]"
		level  = "a --force: args: [{$patch: merge, $key: '='}, --level=debug]"
		port   = "b: args: [{$patch: merge, $key: '='}, --port=2]"
	)
	bothRules := []turn{
		{do: helm(rules), spec: rules, owners: "helm: rules"},
		{do: patch(first, second), spec: "rules: [{id: 1, weight: 9, host: b}, {id: 2, weight: 2}]", owners: "b: rules", conflicts: "rules from helm"},
		{do: patch(first, second), requests: "none"},
	}
	bothFlags := []turn{
		{do: helm("args: [--level=info, --port=1, x]"), spec: "args: [--level=info, --port=1, x]", owners: "helm: args"},
		{do: patch(level, port), spec: "args: [--level=debug, --port=2, x]", owners: "b: args", conflicts: "args from helm"},
		{do: patch(level, port), requests: "none"},
	}
	then := func(start []turn, rest ...turn) []turn { return append(start[:len(start):len(start)], rest...) }
	play(t, map[string][]turn{
		"the first goes first": then(bothRules,
			turn{do: revert("a"), spec: "rules: [{id: 1, weight: 1, host: b}, {id: 2, weight: 2}]"},
			turn{do: revert("b"), spec: rules, owners: "helm: rules"}),
		"the second goes first": then(bothRules,
			turn{do: revert("b"), spec: "rules: [{id: 1, weight: 9, host: a}, {id: 2, weight: 2}]", owners: "a: rules"},
			turn{do: revert("a"), spec: rules, owners: "helm: rules"}),
		"after an edit of the same entry": then(bothRules,
			turn{do: edit("/spec/rules/0/tls", true), spec: "rules: [{id: 1, weight: 9, host: b, tls: true}, {id: 2, weight: 2}]", owners: "controller: rules"},
			turn{do: status(first, "in place")},
			turn{do: revert("a"), spec: "rules: [{id: 1, weight: 1, host: b, tls: true}, {id: 2, weight: 2}]"},
			turn{do: revert("b"), spec: "rules: [{id: 1, weight: 1, host: a, tls: true}, {id: 2, weight: 2}]"}),
		"flags, the first first": then(bothFlags,
			turn{do: revert("a"), spec: "args: [--level=info, --port=2, x]"},
			turn{do: revert("b"), spec: "args: [--level=info, --port=1, x]", owners: "helm: args"}),
		"flags after an edit": then(bothFlags,
			turn{do: edit("/spec/args/0", "--new"), spec: "args: [--new, --level=debug, --port=2, x]", owners: "controller: args"},
			turn{do: revert("b"), spec: "args: [--new, --level=debug, --port=1, x]"},
			turn{do: revert("a"), spec: "args: [--new, --level=info, --port=1, x]"}),
		"flags after the owner's apply": then(bothFlags,
			turn{do: helm("args: [--port=3, --level=warn]"), spec: "args: [--port=3, --level=warn]", owners: "helm: args"},
			turn{do: status(level, "drifted args")},
			turn{do: patch(level, port), spec: "args: [--port=2, --level=debug]", owners: "b: args", conflicts: "args from helm"},
			turn{do: revert("a"), spec: "args: [--port=2, --level=warn]"},
			turn{do: revert("b"), spec: "args: [--port=3, --level=warn]", owners: "helm: args"}),
	})
}

func TestFlagsInTwoWords(t *testing.T) {
	const level, taken = "a --force: args: [{$patch: merge, $key: '='}, --level=debug]", "args from helm"
	play(t, map[string][]turn{
		"a value that another flag has too": {
			{do: helm("args: [--level, info, --b, debug]"), spec: "args: [--level, info, --b, debug]", owners: "helm: args"},
			{do: patch(level), spec: "args: [--level, debug, --b, debug]", owners: "a: args", conflicts: taken},
			{do: patch(level), requests: "none"},
			{do: patch("b: args: [{$patch: merge}, --c, debug]"), spec: "args: [--level, debug, --b, debug, --c, debug]", owners: "b: args"},
			{do: status(level, "in place")},
			{do: revert("a"), spec: "args: [--level, info, --b, debug, --c, debug]"},
			{do: revert("b"), spec: "args: [--level, info, --b, debug]", owners: "helm: args"},
		},
		"a controller adds the same value": {
			{do: helm("args: [--x]"), spec: "args: [--x]", owners: "helm: args"},
			{do: patch("a --force: args: [{$patch: merge}, --c, v]"), spec: "args: [--x, --c, v]", owners: "a: args", conflicts: taken},
			{do: edit("/spec/args", []any{"--x", "--c", "v", "--d", "v"}), spec: "args: [--x, --c, v, --d, v]", owners: "controller: args"},
			{do: revert("a"), spec: "args: [--x, --d, v]"},
		},
	})
}
