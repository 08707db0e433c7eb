package apply_test

import (
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/problem"
)

// text spells a spec whose string data.k has these lines, which are given with spaces between them.
func text(lines string) string { return `data: {k: "` + strings.ReplaceAll(lines, " ", `\n`) + `\n"}` }

func withText(lines string) turn {
	return turn{do: helm(text(lines)), spec: text(lines), owners: "helm: data.k"}
}

// editText is a controller that writes the string anew.
func editText(lines string) turn {
	return turn{do: edit("/spec/data/k", strings.ReplaceAll(lines, " ", "\n")+"\n"), spec: text(lines), owners: "controller: data.k"}
}

func lines(name, rules string) string { return name + ": data: {k: {$lines: [" + rules + "]}}" }

func overwrite(name string) action {
	return func(w *world) *apply.Result {
		return w.commit(w.engine.Plan(w.t.Context(), w.resource, w.Get(), planner.Request{Revert: w.subjectsOf(name), Overwrite: true}))
	}
}

func addA() turn {
	return turn{do: patch(lines("a --force", "a")), spec: text("x z a"), owners: "a: data.k", conflicts: "data.k from helm"}
}

func TestEditedStrings(t *testing.T) {
	play(t, map[string][]turn{
		"the owner's string needs force, and goes back to it": {
			withText("x z"),
			{do: patch(lines("a", "a")), exit: problem.Conflict, conflicts: "data.k from helm"},
			addA(),
			{do: patch(lines("a", "a")), requests: "none"},
			{do: status(lines("a", "a"), "in place"), requests: "none"},
			{do: status(lines("a", "b"), "outdated")},
			{do: revert("a"), spec: text("x z"), owners: "helm: data.k"},
		},
		"an absent key starts empty, and goes with its last line": {
			withScalars(),
			{do: patch(lines("a", "a"), lines("b", "b")), spec: scalars + ", " + text("a b"), owners: "b: data.k; " + scalarOwners},
			{do: revert("a"), spec: scalars + ", " + text("b")},
			{do: revert("b"), spec: scalars, owners: scalarOwners},
		},
		"a line that is there is shared": {
			withText("x z"),
			{do: patch(lines("a", "x")), owners: "a: data.k; helm: data.k"},
			editText("z"),
			{do: status("a", "drifted data.k")},
			{do: revert("a")},
		},
		"deleting what is absent writes nothing, until it appears": {
			withText("x z"),
			{do: patch(lines("a", "{text: a, $patch: delete}")), requests: "none"},
			{do: status(lines("a", "{text: a, $patch: delete}"), "in place")},
			editText("x a z"),
			{do: patch(lines("a --force", "{text: a, $patch: delete}")), spec: text("x z"), owners: "a: data.k", conflicts: "data.k from controller"},
		},
		"an edited patch restores what it no longer asks for": {
			withText("x z"), addA(),
			{do: patch(lines("a", "{text: b, replaces: x}")), spec: text("b z")},
			{do: rollBack, spec: text("x z a")},
			{do: revert("a"), spec: text("x z"), owners: "helm: data.k"},
		},
		"an edit that still holds stays where it is": {
			withText("x z"), addA(), editText("x z a c"),
			{do: patch("a: image: v2, data: {k: {$lines: [a]}}"), spec: "image: v2, " + text("x z a c"), owners: "a: data.k image; controller: data.k"},
			{do: revert("a"), spec: text("x z c"), owners: "controller: data.k"},
		},
		"a patch that asks for the same line inherits it": {
			withText("x z"), addA(),
			{do: patch(lines("b", "a")), owners: "a: data.k; b: data.k"},
			{do: revert("a"), owners: "b: data.k", says: "needs it, and reverting that one takes it out"},
			{do: revert("b"), spec: text("x z"), owners: "helm: data.k"},
		},
		"two patches with one anchor both hold": {
			withText("x z"),
			{do: patch(lines("a --force", "{text: a, after: x}"), lines("b", "{text: b, after: x}")), spec: text("x b a z"), owners: "b: data.k", conflicts: "data.k from helm"},
			{do: patch(lines("a", "{text: a, after: x}"), lines("b", "{text: b, after: x}")), requests: "none"},
			{do: revert("b", "a"), spec: text("x z"), owners: "helm: data.k"},
		},
		"undoing another patch's edit is a conflict": {
			withText("x z"), addA(),
			{do: patch(lines("b", "{text: b, replaces: a}")), exit: problem.Conflict, conflicts: "data.k from a"},
		},
		"a later patch that sets the whole string": {
			withText("x z"), addA(),
			{do: patch("b --force: " + text("x z a b")), spec: text("x z a b"), owners: "b: data.k", conflicts: "data.k from a"},
			{do: revert("a"), says: "stays as it is"},
			{do: revert("b"), spec: text("x z"), owners: "helm: data.k"},
		},
		"an earlier patch that sets the whole string": {
			withText("x z"),
			{do: patch("b --force: " + text("b")), spec: text("b"), owners: "b: data.k", conflicts: "data.k from helm"},
			{do: patch(lines("a --force", "a")), spec: text("b a"), owners: "a: data.k", conflicts: "data.k from b"},
			{do: revert("b"), spec: text("x z a")},
			{do: revert("a"), spec: text("x z"), owners: "helm: data.k"},
		},
		"and one whose line the edit cannot do without": {
			withText("x z"),
			{do: patch("b --force: " + text("b")), spec: text("b"), owners: "b: data.k", conflicts: "data.k from helm"},
			{do: patch(lines("a --force", "{text: a, after: b}")), spec: text("b a"), owners: "a: data.k", conflicts: "data.k from b"},
			{do: revert("b"), says: "stays as it is"},
			{do: revert("a"), spec: text("x z"), owners: "helm: data.k"},
		},
		"with no undo, a rerun changes nothing and status still sees drift": {
			withText("x z"),
			{do: patch(lines("a --force --no-undo", "a")), spec: text("x z a"), owners: "a: data.k", conflicts: "data.k from helm"},
			{do: patch(lines("a --no-undo", "a")), requests: "none"},
			editText("x z"),
			{do: status(lines("a", "a"), "drifted data.k")},
		},
		"a string inside an atomic list": {
			{do: helm(`free: {files: [{name: f, text: "x\n"}]}`), spec: `free: {files: [{name: f, text: "x\n"}]}`, owners: "helm: free.files"},
			{do: patch("a --force: free: {files: [{$patch: merge, $key: name}, {name: f, text: {$lines: [a]}}]}"),
				spec: `free: {files: [{name: f, text: "x\na\n"}]}`, owners: "a: free.files", conflicts: "free.files from helm"},
			{do: status("a", "in place")},
			{do: revert("a"), spec: `free: {files: [{name: f, text: "x\n"}]}`, owners: "helm: free.files"},
		},
		"a string in a list entry, under a wildcard": {
			withApp(),
			{do: patch(`a --force: containers: [{name: "*", image: {$lines: [a]}}]`), spec: `containers: [{name: app, image: "v1\na"}]`,
				owners: "a: containers[app] containers[app].image; helm: containers[app]", conflicts: "containers[app].image from helm"},
			{do: edit("/spec/containers/0/image", "c\na\nv1"), spec: `containers: [{name: app, image: "c\na\nv1"}]`,
				owners: "a: containers[app]; controller: containers[app].image; helm: containers[app]"},
			{do: status("a", "in place")},
			{do: revert("a"), spec: `containers: [{name: app, image: "c\nv1"}]`, owners: "controller: containers[app].image; helm: containers[app]"},
		},
	})
}

func TestTheFieldsOfAnEditedString(t *testing.T) {
	w := newWorld(t)
	for _, turn := range []turn{withText("v1"), {do: patch(lines("a --force", "{text: v2, replaces: ^v}"))}, editText("v3 c")} {
		turn.do(w)
	}
	result := status("a", "drifted data.k")(w)
	got := result.PatchedFields(result.Steps[0])
	if len(got) != 1 || got[0].Path != "spec.data.k [line 1]" || got[0].Earlier.Value != "v1" || got[0].Wanted.Value != "v2" || got[0].Live.Value != "v3\nc\n" {
		t.Errorf("got %+v", got)
	}
}

func TestEditedStringsWhileOthersWrite(t *testing.T) {
	replace := turn{do: patch(lines("a --force", "a, {text: v2, replaces: ^v}")), spec: text("v2 z a"), owners: "a: data.k", conflicts: "data.k from helm"}
	play(t, map[string][]turn{
		"a string that somebody has edited is reverted part by part": {
			withText("x z"), addA(), editText("c a x z"),
			{do: status("a", "in place")},
			{do: patch(lines("a", "a")), requests: "none"},
			{do: revert("a"), spec: text("c x z")},
		},
		"and rolled back so": {
			withText("x z"), addA(), editText("c x z a"),
			{do: rollBack, spec: text("c x z")},
		},
		"a part that somebody has changed stays": {
			withText("v1 z"), replace, editText("v3 z a"),
			{do: status("a", "drifted data.k")},
			{do: revert("a"), spec: text("v3 z"), says: `"controller" has edited what the patch put there; before the patch, [line 1] was "v1"`},
		},
		"unless it is overwritten": {
			withText("v1 z"), replace, editText("v3 z a c"),
			{do: overwrite("a"), spec: text("v1 z c")},
		},
		"a string that its owner has applied since is theirs": {
			withText("x z"), addA(), withText("x2 a"),
			{do: status("a", "in place")},
			{do: revert("a"), says: `spec.data.k stays as it is: "helm" has set it too; before the patch, [line 3] was not there`},
		},
		"and overwriting it takes only the edit out": {
			withText("x z"), addA(), withText("x2 a"),
			{do: overwrite("a"), spec: text("x2")},
		},
		"the owner applies over an edit and a later whole value": {
			withText("x z"), addA(),
			{do: patch("b --force: " + text("b")), spec: text("b"), owners: "b: data.k", conflicts: "data.k from a"},
			withText("x2"),
			{do: revert("a"), says: "stays as it is"},
			{do: revert("b"), says: `stays as it is: "helm" has set it too; before the patch it was "x\nz\n"`},
		},
		"a line that comes before the write survives": {
			withText("x z"),
			{do: racing(addA().do, 2, editText("x z c").do), spec: text("x z c a"), owners: "a: data.k", conflicts: "data.k from controller"},
			{do: revert("a"), spec: text("x z c"), owners: "controller: data.k"},
		},
	})
}

func TestARegexSharesAStringOfSeveralLines(t *testing.T) {
	const regex, taken = "a --force: image: {$regex: ['(?m)^cache', 'no cache']}", "image from helm"
	start := func(turns ...turn) []turn {
		return append([]turn{
			{do: helm(`image: "errors\ncache 30\nloop\n"`), spec: `image: "errors\ncache 30\nloop\n"`, owners: "helm: image"},
			{do: patch(regex), spec: `image: "errors\nno cache 30\nloop\n"`, owners: "a: image", conflicts: taken},
			{do: patch(regex), requests: "none"},
		}, turns...)
	}
	play(t, map[string][]turn{
		"alone": start(turn{do: revert("a"), spec: `image: "errors\ncache 30\nloop\n"`, owners: "helm: image"}),
		"somebody edits another line": start(
			turn{do: edit("/spec/image", "log\nno cache 30\nloop\n"), spec: `image: "log\nno cache 30\nloop\n"`, owners: "controller: image"},
			turn{do: status(regex, "in place")},
			turn{do: patch(regex), requests: "none"},
			turn{do: revert("a"), spec: `image: "log\ncache 30\nloop\n"`}),
		"somebody puts the line back": start(
			turn{do: edit("/spec/image", "log\ncache 30\nloop\n"), spec: `image: "log\ncache 30\nloop\n"`, owners: "controller: image"},
			turn{do: status(regex, "drifted image")}),
		"another patch edits the string": start(
			turn{do: patch("b: image: {$lines: [ready]}"), spec: `image: "errors\nno cache 30\nloop\nready\n"`, owners: "b: image"},
			turn{do: revert("a"), spec: `image: "errors\ncache 30\nloop\nready\n"`},
			turn{do: revert("b"), spec: `image: "errors\ncache 30\nloop\n"`, owners: "helm: image"}),
	})
}

func TestANumberInAStringHoldsAndRevertsAsItIsSpelt(t *testing.T) {
	const large, larger = "a --force: image: {$yaml: {id: 18446744073709551614, v: 1.0}}", "a --force: image: {$yaml: {id: 18446744073709551615, v: 1.0}}"
	play(t, map[string][]turn{"edited by one digit": {
		{do: helm(`image: "id: 010"`), spec: `image: "id: 010"`, owners: "helm: image"},
		{do: patch(large), spec: `image: "id: 18446744073709551614\nv: 1.0"`, owners: "a: image", conflicts: "image from helm"},
		{do: patch(large), requests: "none"},
		{do: patch(larger), spec: `image: "id: 18446744073709551615\nv: 1.0"`},
		{do: status(larger, "in place")},
		{do: revert("a"), spec: `image: "id: 010"`, owners: "helm: image"},
	}})
}
