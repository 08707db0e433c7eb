package textedit_test

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/textedit"
)

// directiveOf reads a directive as a patch file spells it.
func directiveOf(t testing.TB, spelt string) textedit.Directive {
	t.Helper()
	var patch any
	asJSON, err := yaml.YAMLToJSON([]byte(spelt))
	if err != nil || utiljson.Unmarshal(asJSON, &patch) != nil {
		t.Fatalf("%s: %v", spelt, err)
	}
	directive, found := readDirective(patch)
	if !found {
		t.Fatalf("%s is no directive", spelt)
	}
	return directive
}

func mustApply(t testing.TB, directive textedit.Directive, live fields.Cell) (fields.Cell, *textedit.Edit) {
	t.Helper()
	edited, edit, err := editor.Apply(directive, live)
	if err != nil {
		t.Fatal(err)
	}
	return edited, stored(edit)
}

const corefile = ".:53 {\n    errors\n    health {\n       lameduck 5s\n    }\n    ready\n    loop\n}\n"

var editCases = []struct{ name, text, patch, want string }{
	{"a value keeps its comment", "a: 1 # why\nb: 2\n", `$yaml: {a: 5}`, "a: 5 # why\nb: 2\n"},
	{"a value keeps its quotes", "mode: \"\"\nb: 'x'\n", `$yaml: {mode: ipvs, b: z}`, "mode: \"ipvs\"\nb: 'z'\n"},
	{"a value that means the same stays", "a: yes\nb: 0x10\nc: 1.0\n", `$yaml: {a: true, b: 16, c: 1}`, "a: yes\nb: 0x10\nc: 1.0\n"},
	{"a key with nothing after it", "a: # none\nb:\n", `$yaml: {a: {x: 1}, b: 2}`, "a: # none\n  x: 1\nb: 2\n"},
	{"new strings stay strings", "a: x\n", `$yaml: {b: "on", c: "1.10", d: "*", e: "12:30", f: 10.0.0.0/8}`, "a: x\nb: \"on\"\nc: \"1.10\"\nd: \"*\"\ne: \"12:30\"\nf: 10.0.0.0/8\n"},
	{"quotes that were needed are not copied", "a: \"on\"\n", `$yaml: {b: x}`, "a: \"on\"\nb: x\n"},
	{"indentation is the text's", "a:\n    b:\n    - 1\n", `$yaml: {c: {d: [1]}}`, "a:\n    b:\n    - 1\nc:\n    d:\n    - 1\n"},
	{"an entry looks like its neighbour", "- rolearn: 'a'\n  username: 'u'\n  groups: [x]\n",
		`$yaml: [{$patch: merge, $key: rolearn}, {rolearn: b, username: ci, groups: [c, d]}]`,
		"- rolearn: 'a'\n  username: 'u'\n  groups: [x]\n- rolearn: 'b'\n  username: 'ci'\n  groups: [c, d]\n"},
	{"a flag is replaced where it stands", "args:\n- --v=1 # quiet\n- --tls\n", `$yaml: {args: [{$patch: merge, $key: "="}, --v=4]}`, "args:\n- --v=4 # quiet\n- --tls\n"},
	{"an empty list becomes a block", "a:\n- 1\nb: []\n", `$yaml: {b: [x]}`, "a:\n- 1\nb:\n- x\n"},
	{"a block becomes an empty list", "b: # all\n  - x\n", `$yaml: {b: [{$patch: replace}]}`, "b: [] # all\n"},
	{"the key beside a dash goes", "- a: 1\n  name: x\n", `$yaml: [{$patch: merge, $key: name}, {name: x, a: null}]`, "- name: x\n"},
	{"a block scalar that ends the text", "a: |\n  x", `$yaml: {b: 1}`, "a: |-\n  x\nb: 1"},
	{"an indented text", "  a: 1\n", `$yaml: {b: 2}`, "  a: 1\n  b: 2\n"},
	{"only comments", "# empty\n", `$yaml: {a: 1}`, "# empty\na: 1\n"},
	{"a null", "null\n", `$yaml: [a]`, "- a\n"},
	{"aliases and tags that the edit leaves", "a: &x {k: 1}\nb: *x\nc:\n  <<: *x\nd: !Ref e\nf: .inf\n", `$yaml: {c: {own: 2}}`,
		"a: &x {k: 1}\nb: *x\nc:\n  <<: *x\n  own: 2\nd: !Ref e\nf: .inf\n"},
	{"a tagged value", "a: !!str 1\nb: !!map\n  c: 1\n", `$yaml: {a: 2, b: {d: 1}}`, "a: 2\nb: !!map\n  c: 1\n  d: 1\n"},
	{"an explicit key", "? long\n: 1\n", `$yaml: {long: 2, b: 3}`, "? long\n: 2\nb: 3\n"},
	{"JSON stays JSON", "[]\n", `$yaml: [{a: "on"}]`, "[{\"a\":\"on\"}]\n"},
	{"JSON with tabs", "{\n\t\"a\": 1\n}", `$json: {b: {c: [1]}}`, "{\n\t\"a\": 1,\n\t\"b\": {\n\t\t\"c\": [\n\t\t\t1\n\t\t]\n\t}\n}"},
	{"JSON on one line", `{"auths":{"a":{"auth":"x"}}}`, `$json: {auths: {b: {auth: "<y>"}}}`, `{"auths":{"a":{"auth":"x"},"b":{"auth":"<y>"}}}`},
	{"JSON with comments", "{\n  \"a\": 1 // one\n}\n", `$json: {b: 2}`, "{\n  \"a\": 1, // one\n  \"b\": 2\n}\n"},
	{"numbers that Go cannot hold", `{"a": 123456789012345678901234567890, "b": 1e999}`, `$json: {c: 1}`, `{"a": 123456789012345678901234567890, "b": 1e999, "c": 1}`},
	{"JSON inside YAML", "c: |\n    {\n      \"a\": 1\n    }\nd: 1\n", `$yaml: {c: {$json: {a: 2}}}`, "c: |\n    {\n      \"a\": 2\n    }\nd: 1\n"},
	{"lines inside JSON", `{"c": "\u003ca\/\ud83d\ude00\nb\n"}`, `$json: {c: {$lines: [{text: x, before: b}]}}`, `{"c": "\u003ca\/\ud83d\ude00\nx\nb\n"}`},
	{"$default and a wildcard", "- name: a\n- name: b\n  x: 1\n", `$yaml: [{$patch: merge, $key: name}, {name: "*", x: {$default: 2}}]`, "- name: a\n  x: 2\n- name: b\n  x: 1\n"},

	{"a line goes last", "a\r\nb", `$lines: [c]`, "a\r\nb\r\nc"},
	{"outer spaces do not count", "  a  \n", `$lines: ["a "]`, "  a  \n"},
	{"invisible characters leave a block a block", "a: |\n  b\u00a0c\n", `$yaml: {a: {$lines: ["d\u200de"]}}`, "a: |\n  b\u00a0c\n  d\u200de\n"},
	{"a block counts only whole", "BEGIN\n1\nEND\n", `$lines: ["BEGIN\n2\nEND\n"]`, "BEGIN\n1\nEND\nBEGIN\n2\nEND\n"},
	{"a block goes whole", "BEGIN\n1\nEND\nBEGIN\n2\nEND\n", `$lines: [{text: "BEGIN\n1\nEND", $patch: delete}]`, "BEGIN\n2\nEND\n"},
	{"every copy goes", "a\nb\n a\n", `$lines: [{text: a, $patch: delete}]`, "b\n"},
	{"a line is replaced", "  v=1\nw=2\n", `$lines: [{text: v=3, replaces: 'v='}, {text: x=4, replaces: 'x='}]`, "  v=3\nw=2\nx=4\n"},
	{"a placed line counts only in its place", "x\na\nb\n", `$lines: [{text: x, after: a}]`, "x\na\nx\nb\n"},
	{"lines with one anchor keep their order", "a\n", `$lines: [{text: a1, after: a}, {text: a2, after: a}]`, "a\na1\na2\n"},
	{"also before it", "a\n", `$lines: [{text: b, before: a}, {text: c, before: a}]`, "b\nc\na\n"},
	{"a line goes inside the block that its anchor opens", corefile, `$lines: [{text: log, after: ':53'}]`, strings.Replace(corefile, "{\n", "{\n    log\n", 1)},
	{"or closes", corefile, `$lines: [{text: "cache {\n  ttl 5\n}", before: '^}'}]`, strings.Replace(corefile, "loop\n", "loop\n    cache {\n      ttl 5\n    }\n", 1)},
}

func TestEdits(t *testing.T) {
	for _, c := range editCases {
		t.Run(c.name, func(t *testing.T) {
			if got, _, err := roundTrip(directiveOf(t, c.patch), c.text); err != nil || got != c.want {
				t.Errorf("got %q, want %q: %v", got, c.want, err)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	for _, c := range []struct{ text, patch, want string }{
		{"a: 1\nb: hunter2: 2\n", `$yaml: {a: 2}`, "is not valid YAML, near line 2"},
		{"a: *hunter2\n", `$yaml: {a: 2}`, "is not valid YAML"},
		{"{\n\"a\": hunter2}", `$json: {a: 2}`, "is not valid JSON, near line 2"},
		{"a: 1\nb: 2\n'a': hunter2\n", `$yaml: {b: 3}`, `has the key "a" twice in one map, at line 3`},
		{`{"a": 1, "a": 2}`, `$json: {b: 3}`, `has the key "a" twice`},
		{"a: 1\n---\nb: 2\n", `$yaml: {a: 2}`, "several YAML documents, of which the second starts at line 2"},
		{"a: &x {k: 1}\nb: *x\n", `$yaml: {b: {k: 2}}`, "through an alias: the value at line 2"},
		{"a: &x {k: 1}\nb: *x\n", `$yaml: {a: {k: 2}}`, "through an alias: the value at line 1"},
		{"a: &x {k: 1}\nb:\n  <<: *x\n", `$yaml: {b: {k: 2}}`, "through an alias: the value at line 3"},
		{"z: 0\na: &x 1\nb: *x\n", `$yaml: {a: null}`, "cannot be edited at line 2"},
		{"a: &x [*x]\n", `$yaml: {b: 1}`, "an alias inside the value that it stands for"},
		{bomb, `$yaml: {b: 1}`, "aliases that expand to more than"},
		{strings.Repeat("[", 300) + strings.Repeat("]", 300), `$json: [1]`, "nests deeper than 200"},
		{"a: {{ hunter2 }}\n", `$yaml: {b: 1}`, "if the text is a template"},
		{"hunter2 is plain text\n", `$yaml: {a: 1}`, "holds a single value, and the patch in $yaml is a map"},
		{"a: [hunter2]\n", `$yaml: {a: [y2]}`, "would drop 1 of its entries"},
		{"a: [hunter2]\n", `$yaml: {a: {b: 1}}`, "a: the patch has a map here"},
		{"a: 'b: hunter2'\n", `$yaml: {a: [{$patch: merge}, 1]}`, "a: the patch has a list here"},
		{"- name: hunter2\n", `$yaml: [{$patch: merge, $key: name}, {name: b, $patch: update, x: 1}]`, "finds no such entry"},
		{"\xff", `$lines: [a]`, "is not UTF-8"},
		{"  hunter2\n", `$lines: [{text: a, after: '^hunter2'}]`, `after matches no line of the string`},
		{"hunter2\nx\nhunter2\n", `$lines: [{text: a, before: hunter2}]`, "before matches 2 lines of the string: line 1, line 3"},
		{"v=hunter2\nv=3\n", `$lines: [{text: v=3, replaces: v=}]`, "replaces matches 2 lines"},
		{"x\n", `$lines: [a, {text: a, $patch: delete}]`, "is undone by another entry"},
		{"", `$lines: hunter2`, "must be a list"},
		{"", `$lines: [5]`, "must be text"},
		{"", `$lines: [" "]`, "is blank"},
		{"", `$lines: [{key: hunter2}]`, "has no text"},
		{"", `$lines: [{text: a, afer: b}]`, `did you mean "after"`},
		{"", `$lines: [{text: a, after: b, before: c}]`, "both after and before"},
		{"", `$lines: [{text: a, after: "(hunter2"}]`, "after is not an RE2 expression"},
		{"", `$lines: [{text: a, after: b, $patch: delete}]`, "takes no after"},
	} {
		directive := directiveOf(t, c.patch)
		for _, directive.Secret = range []bool{false, true} {
			_, _, err := editor.Apply(directive, fields.Holding(c.text))
			if err == nil || !strings.Contains(err.Error(), c.want) || directive.Secret && strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s on %.40q, secret %t: got %v, want %q", c.patch, c.text, directive.Secret, err, c.want)
			}
		}
	}
}

func TestAnAnchorThatFailsShowsTheCandidates(t *testing.T) {
	for expression, want := range map[string]string{`^ready`: `line 6: "    ready"`, `raedy`: `line 6: "    ready"`, `readyz`: `line 6: "    ready"`, `\{`: `line 1: ".:53 {", line 3: "    health {"`} {
		_, _, err := editor.Apply(directiveOf(t, `$lines: [{text: x, after: '`+expression+`'}]`), fields.Holding(corefile))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", expression, err, want)
		}
	}
}

func TestRevertAfterOthersHaveWritten(t *testing.T) {
	const role = `$yaml: [{$patch: merge, $key: arn}, {arn: ci, groups: [a, b]}]`
	for _, c := range []struct {
		name, text, patch, theirs string
		holds                     bool
		want, kept, overwritten   string
	}{
		{name: "spelling survives an edit elsewhere", text: "a: 'x' # why\nb: 0x10\n", patch: `$yaml: {a: null, b: 1}`,
			theirs: "z: 1\nb: 1\nc: 2\n", holds: true, want: "z: 1\na: 'x' # why\nb: 0x10\nc: 2\n"},
		{name: "an entry is found in other quotes and order", text: "- arn: n1\n", patch: role,
			theirs: `[{"groups": ["a", "b"], "arn": "ci"}, {"arn": "n2"}, {"arn": "n1"}]`, holds: true, want: `[{"arn": "n2"}, {"arn": "n1"}]`},
		{name: "an entry that somebody changed stays", text: "- arn: n1\n", patch: role,
			theirs: "- arn: n1\n- {arn: ci, groups: [a, b], x: 1}\n", holds: true, kept: "[arn=ci]", overwritten: "- arn: n1\n"},
		{name: "an entry that somebody removed", text: "- arn: n1\n", patch: role, theirs: "- arn: n2\n"},
		{name: "a value that somebody changed stays", text: "a: 1\nb: 1\n", patch: `$yaml: {a: 2, b: 2}`,
			theirs: "a: 3\nb: 2\n", want: "a: 3\nb: 1\n", kept: ".a", overwritten: "a: 1\nb: 1\n"},
		{name: "a map that the edit made keeps others' keys", text: "a: 1\n", patch: `$yaml: {m: {x: 1}}`,
			theirs: "a: 1\nm:\n  x: 1\n  z: 2\n", holds: true, want: "a: 1\nm:\n  z: 2\n"},
		{name: "a value that was already right can drift", text: "a: 1\n", patch: `$yaml: {a: 1, b: 2}`, theirs: "a: 5\nb: 2\n", want: "a: 5\n"},
		{name: "a prefix is there once", text: "a: x\n", patch: `$yaml: {a: {$regex: ["^", "p-"]}}`, theirs: "b: 1\na: p-x\n", holds: true, want: "b: 1\na: x\n"},
		{name: "a removed entry returns after its neighbour", text: "[a, b, c]", patch: `$yaml: [{$patch: delete, $value: b}]`,
			theirs: "- z\n- a\n- c\n", holds: true, want: "- z\n- a\n- b\n- c\n"},
		{name: "a nested text is reverted part by part", text: "c: '{\"a\": 1}'\n", patch: `$yaml: {c: {$json: {b: 2}}}`,
			theirs: "c: |\n  {\"b\": 2, \"z\": 3}\n", holds: true, want: "c: |\n  {\"z\": 3}\n"},
		{name: "broken text stays", text: "a: 1\n", patch: `$yaml: {a: 2}`, theirs: "a: [\n", kept: "(all)"},
		{name: "a line between the anchor and the placed one", text: "a\nb\n", patch: `$lines: [{text: x, after: a}]`, theirs: "a\nt\nx\nu\nb\n", holds: true, want: "a\nt\nu\nb\n"},
		{name: "a placed line that was moved", text: "a\nb\n", patch: `$lines: [{text: x, after: a}]`, theirs: "a\nb\nx\n", want: "a\nb\n"},
		{name: "another copy of a line is not taken for it", text: "x\na\nb\n", patch: `$lines: [{text: x, after: a}]`, theirs: "x\na\nb\nc\n", kept: "[line 3]"},
		{name: "a replaced line that somebody changed stays", text: "v=1\n", patch: `$lines: [{text: v=2, replaces: ^v=}]`, theirs: "v=3\n", kept: "[line 1]", overwritten: "v=1\n"},
		{name: "a deleted line that somebody put back", text: "a\nb\n", patch: `$lines: [{text: a, $patch: delete}]`, theirs: "b\na\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, edit := mustApply(t, directiveOf(t, c.patch), fields.Holding(c.text))
			theirs := fields.Holding(c.theirs)
			if editor.Holds(edit, theirs) != c.holds {
				t.Errorf("holds is %t", !c.holds)
			}
			reverted, kept := editor.Revert(edit, theirs, nil, false), ""
			for _, part := range reverted.Kept {
				kept += cmp.Or(part.Path, "(all)")
			}
			want := cmp.Or(c.want, c.theirs)
			if textOf(reverted.Value) != want || kept != c.kept {
				t.Errorf("got %q and kept %q, want %q and %q", reverted.Value.Value, kept, want, c.kept)
			}
			if got, want := textOf(editor.Revert(edit, theirs, nil, true).Value), cmp.Or(c.overwritten, want); got != want {
				t.Errorf("overwriting gives %q, want %q", got, want)
			}
		})
	}
}

func TestALaterEditInheritsWhatItNeeds(t *testing.T) {
	live, first := mustApply(t, directiveOf(t, `$lines: [a, b]`), fields.Cell{})
	live, second := mustApply(t, directiveOf(t, `$lines: [b]`), live)
	reverted := editor.Revert(first, live, []*textedit.Edit{second}, false)
	if textOf(reverted.Value) != "b\n" || !reverted.Later[0].Inherits {
		t.Fatalf("got %+v", reverted)
	}
	if last := editor.Revert(reverted.Later[0].Edit, reverted.Value, nil, false); last.Value.Present {
		t.Errorf("the string that the edits made is still there: %q", last.Value.Value)
	}
}

// Clusters store edits, so every later release has to read these.
func TestStoredEditsAreRead(t *testing.T) {
	for _, c := range []struct{ edit, edited, want string }{
		{`{"format":"$yaml","patch":{"a":null,"l":[{"$key":"id","$patch":"merge"},{"id":1,"t":{"$json":{"x":2}}},{"id":2}]},
			"change":{"keys":{"a":{"before":{"value":"x"}},"l":{"entries":[
				{"keys":{"t":{"text":{"format":"$json","patch":{"x":2},"change":{"keys":{"x":{"before":{"value":1},"after":{"value":2}}}}}}},"identity":"id=1","index":0},
				{"after":{"value":{"id":2}},"identity":"id=2","index":1}]}}}}`,
			"l:\n- id: 2\n- id: 1\n  t: '{\"x\": 2}'\n", "l:\n- id: 1\n  t: '{\"x\": 1}'\na: x\n"},
		{`{"format":"$yaml","patch":{"a":2},"change":{"keys":{"a":{"before":{"value":16},"after":{"value":2}}}},
			"originals":[{"at":3,"size":1,"sum":"d4735e3a265e16ee","left":"a: ","right":"\n","text":"0x10"}]}`, "b: 1\na: 2\n", "b: 1\na: 0x10\n"},
		{`{"format":"$lines","patch":[{"replaces":"^v","text":"v2"}],"base64":true,"secret":true,
			"hunks":[{"rule":1,"added":["v2"],"removed":["v1"],"index":1,"above":"a"}]}`, "YQp2Mgo=", "YQp2MQo="},
	} {
		var edit textedit.Edit
		if err := utiljson.Unmarshal([]byte(c.edit), &edit); err != nil {
			t.Fatal(err)
		}
		live := fields.Holding(c.edited)
		if got := textOf(editor.Revert(&edit, live, nil, false).Value); got != c.want || !editor.Holds(&edit, live) {
			t.Errorf("%s does not hold, or gives %q", c.edit, got)
		}
	}
}

func TestASecretShowsOnlyPaths(t *testing.T) {
	directive := directiveOf(t, `$json: {auths: {registry.example: {auth: s3cret}}, users: [{$patch: merge, $key: name}, {name: hunter2}]}`)
	directive.Secret, directive.Base64 = true, true
	encoded := func(text string) fields.Cell { return fields.Holding(base64.StdEncoding.EncodeToString([]byte(text))) }
	edited, edit := mustApply(t, directive, encoded(`{"auths":{},"users":[]}`))
	if !edited.Equal(encoded(`{"auths":{"registry.example":{"auth":"s3cret"}},"users":[{"name":"hunter2"}]}`)) {
		t.Errorf("got %v", edited.Value)
	}
	var got []string
	for _, part := range edit.Parts() {
		got = append(got, part.Path)
	}
	if want := []string{`.auths."registry.example".auth`, ".users[0]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnEditIsSmallHoweverLargeItsString(t *testing.T) {
	var entries, keys []string
	for i := range 2000 {
		entries, keys = append(entries, fmt.Sprintf("- {name: n%d, v: 1}\n", i)), append(keys, fmt.Sprintf(`"k%d":1`, i))
	}
	list, object := strings.Join(entries, ""), "{"+strings.Join(keys, ",")+"}"
	for _, c := range [][2]string{
		{list, `$yaml: [{$patch: merge, $key: name}, {name: n0, v: 2}, {name: n1000, $patch: delete}, {name: new}]`},
		{list, `$lines: [{text: "# top", before: 'n0,'}, last]`},
		{object, `$json: {k0: 2, k1999: null}`},
		{"a: |\n  " + strings.Join(entries, "  "), `$yaml: {a: {$lines: [{text: "# top", before: 'n0,'}, last]}}`},
		{fields.JSON(map[string]string{"a": object}), `$json: {a: {$json: {k0: 2, k1999: null}}}`},
	} {
		_, edit, err := roundTrip(directiveOf(t, c[1]), c[0])
		if size := len(fields.JSON(edit)); err != nil || size > 1500 {
			t.Errorf("%s takes %d bytes: %v", c[1], size, err)
		}
	}
}

func readDirective(patch any) (textedit.Directive, bool) {
	content, _ := patch.(map[string]any)
	for _, format := range textedit.Formats {
		if inner, found := content[string(format)]; found && len(content) == 1 {
			return textedit.Directive{Format: format, Patch: inner}, true
		}
	}
	return textedit.Directive{}, false
}
