package patch

import (
	"encoding/base64"
	"slices"
	"testing"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/yamldoc"
)

func parse(t *testing.T, text string) *Map {
	t.Helper()
	documents, err := yamldoc.Split([]*yamldoc.Source{{Name: "p.yaml", Text: text}})
	if err != nil {
		t.Fatal(err)
	}
	roots, err := documents[0].Parse()
	if err != nil {
		t.Fatal(err)
	}
	findings := roots[0].Decode(false)
	tree := Parse(roots[0], func(string) bool { return false }, &findings)
	if len(findings.Errors) > 0 {
		t.Fatal(findings.Errors)
	}
	return tree
}

func TestWhatAPatchPutsInASecretIsKnown(t *testing.T) {
	secret := parse(t, `
data: {encoded: Zmlyc3Q=}
stringData:
  whole: {$default: second}
  inside: {$yaml: {user: {$default: third}, after: {$regex: [expression, fourth]}, list: [{$patch: merge, $key: id}, {id: fifth}]}}
  lines: {$lines: [{text: sixth, after: anchor}]}
`).AsSecret(&yamldoc.Findings{})
	var got []string
	for _, v := range secret.SecretValues()["data"].(map[string]any) {
		plain, _ := base64.StdEncoding.DecodeString(v.(string))
		got = append(got, string(plain))
	}
	if slices.Sort(got); !slices.Equal(got, []string{"fifth", "first", "fourth", "second", "sixth", "third"}) {
		t.Errorf("got %q", got)
	}
}

func TestAPathLeadsToItsLine(t *testing.T) {
	tree := parse(t, `a.b: 1
a:
  b: 1
ports:
- {port: 53, protocol: UDP}
- port: 53
  name: dns
- name: "*"
  targetPort: 1
`)
	tcp := fields.At("ports").Entry(`k:{"port":53,"protocol":"TCP"}`)
	for path, want := range map[fields.Path]int{
		fields.At("a.b"): 1, fields.At("a", "b"): 3, fields.At("a", "c"): 2, tcp.Field("name"): 7, tcp.Field("targetPort"): 9, tcp.Field("nodePort"): 6,
	} {
		if got := Locate(tree, path, nil).Line; got != want {
			t.Errorf("%s: got line %d, want %d", path, got, want)
		}
	}
}

func TestSpellingIsNoPartOfAnIdentity(t *testing.T) {
	spelt := func(number string) *Map {
		return parse(t, "a: {$yaml: {b: [{$patch: merge}, "+number+"], c: [{$patch: merge, $key: id}, {id: "+number+"}]}}")
	}
	if Fingerprint(spelt("1.10")) != Fingerprint(spelt("1.1")) || Fingerprint(spelt("1.2")) == Fingerprint(spelt("1.1")) {
		t.Error("the identity does not go by the number's value")
	}
}

func TestEverySlipInADirectiveIsRefused(t *testing.T) {
	for _, word := range append(Words(), fields.Directive, fields.ListKey) {
		for i := 1; i < len(word); i++ {
			swapped := word[:i] + word[min(i+1, len(word)):min(i+2, len(word))] + word[i:i+1] + word[min(i+2, len(word)):]
			for _, slip := range []string{word[:i] + word[i+1:], word[:i] + "q" + word[i:], word[:i] + "Q" + word[i+1:], swapped} {
				var findings yamldoc.Findings
				Parse(&yamldoc.Node{Value: map[string]any{"a": map[string]any{slip: "merge"}}}, nil, &findings)
				if slip != word && len(findings.Errors) == 0 {
					t.Errorf("%s is taken for data", slip)
				}
			}
		}
	}
}
