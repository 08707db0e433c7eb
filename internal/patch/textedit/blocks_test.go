package textedit_test

import (
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/kube/fields"
)

const (
	twoServers  = ".:53 {\n    errors\n    forward . a {\n        max_concurrent 1000\n    }\n    cache 30\n}\nlan:53 {\n    errors\n    cache 30\n}\n"
	twoSections = "[a]\nenabled = false\n\n; about b\n[b]\nenabled = false\nsize = 1\n"
	nginx       = "http {\n\tserver { # one }\n\t\tlisten 80;\n\t\tlocation / {\n\t\t\treturn 200 '}';\n\t\t}\n\t}\n\tlisten 80;\n}\n"
	toml        = "[plugins.\"a.b\"]\n  hosts = [\n    [\"x\", \"y\"]\n  ]\n  on = false\n[[other]]\n  on = false\n"
)

func TestAnEntryIsLimitedToABlock(t *testing.T) {
	for name, c := range map[string]struct{ text, entry, old, changed string }{
		"the second server":    {twoServers, `{text: cache 60, replaces: cache, within: '^lan'}`, "errors\n    cache 30", "errors\n    cache 60"},
		"past an inner block":  {twoServers, `{text: log, within: '^\.:53'}`, "30\n}\nlan", "30\n    log\n}\nlan"},
		"what another has":     {twoServers, `{text: max_concurrent 1000, after: errors, within: '^lan'}`, "errors\n    cache", "errors\n    max_concurrent 1000\n    cache"},
		"a deletion":           {twoServers, `{text: errors, $patch: delete, within: '^lan'}`, "lan:53 {\n    errors\n", "lan:53 {\n"},
		"a line that opens":    {twoServers, `{text: 'forward . b {', replaces: forward}`, ". a {", ". b {"},
		"a section":            {twoSections, `{text: enabled = true, replaces: ^enabled, within: '^\[b'}`, "false\nsize", "true\nsize"},
		"after limits":         {twoSections, `{text: enabled = true, replaces: ^enabled, after: '^\[a'}`, "false\n\n", "true\n\n"},
		"before limits":        {twoSections, `{text: enabled = true, replaces: ^enabled, before: '^\[b'}`, "false\n\n", "true\n\n"},
		"not another's line":   {twoSections, `{text: size = 2, replaces: ^size, after: '^\[a'}`, "[a]\n", "[a]\nsize = 2\n"},
		"the end of a section": {twoSections, `{text: size = 2, replaces: ^size, within: '^\[a'}`, "false\n\n", "false\nsize = 2\n\n"},
		"braces in a comment":  {nginx, `{text: 'listen 81;', replaces: listen, within: server}`, "\t\tlisten 80", "\t\tlisten 81"},
		"braces in quotes":     {nginx, `{text: 'gzip on;', within: server}`, "\t\t}\n", "\t\t}\n\t\tgzip on;\n"},
		"a table":              {toml, `{text: on = true, replaces: 'on =', within: plugins}`, "false\n[[", "true\n[["},
		"by indentation":       {"a:\n  v: 1\nb:\n  v: 1\n", `{text: 'v: 2', replaces: 'v:', within: ^b}`, "b:\n  v: 1", "b:\n  v: 2"},
	} {
		t.Run(name, func(t *testing.T) {
			edited, edit := mustApply(t, directiveOf(t, "{$lines: ["+c.entry+"]}"), fields.Holding(c.text))
			if want := strings.Replace(c.text, c.old, c.changed, 1); edited.Value != want || want == c.text {
				t.Fatalf("got %q, want %q", edited.Value, want)
			}
			if edit = stored(edit); !editor.Holds(edit, edited) || editor.Holds(edit, fields.Holding(c.text)) {
				t.Error("the edit does not tell the edited text from the original")
			}
			for _, text := range []any{edited.Value, c.text} {
				if reverted := editor.Revert(edit, fields.Holding("# new\n"+text.(string)), nil, false); reverted.Value.Value != "# new\n"+c.text {
					t.Errorf("%q reverts to %q", text, reverted.Value.Value)
				}
			}
		})
	}
}

func TestAnEntryThatWouldBreakABlockIsRefused(t *testing.T) {
	for want, c := range map[string]struct{ text, entry string }{
		"braces unbalanced":      {twoServers, `{text: forward . b, replaces: forward}`},
		`ends in \`:              {"a = 1, \\\n  2\n", `{text: a = 3, replaces: ^a}`},
		"lines beneath it":       {"a:\n  b: 1\n", `{text: 'a: 1', replaces: ^a}`},
		"opens no block":         {twoSections, `{text: a, within: size}`},
		"within matches 2 lines": {twoServers, `{text: a, within: ':53'}`},
	} {
		if _, _, err := editor.Apply(directiveOf(t, "{$lines: ["+c.entry+"]}"), fields.Holding(c.text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", c.entry, err, want)
		}
	}
}
