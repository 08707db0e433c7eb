package textedit_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/textedit"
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
		"a whole block goes":   {twoServers, `{text: "forward . a {\nmax_concurrent 1000\n}", $patch: delete}`, "    forward . a {\n        max_concurrent 1000\n    }\n", ""},
		"another opens it":     {twoServers, `{text: 'forward . b {', after: errors, within: '^\.'}, {text: 'forward . a {', $patch: delete}`, ". a {", ". b {"},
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
			if got := withParts(edited.Value.(string), edit.Parts()); len(edit.Parts()) != 1 || got != c.text {
				t.Errorf("the edit reports %v, which undone gives %q", edit.Parts(), got)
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
		"braces unbalanced":       {twoServers, `{text: forward . b, replaces: forward}`},
		"opens or closes a block": {twoServers, `{text: 'forward . a {', $patch: delete}`},
		`ends in \`:               {"a = 1, \\\n  2\n", `{text: a = 3, replaces: ^a}`},
		"lines beneath it":        {"a:\n  b: 1\n", `{text: 'a: 1', replaces: ^a}`},
		"opens no block":          {twoSections, `{text: a, within: size}`},
		"within matches 2 lines":  {twoServers, `{text: a, within: ':53'}`},
	} {
		if _, _, err := editor.Apply(directiveOf(t, "{$lines: ["+c.entry+"]}"), fields.Holding(c.text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", c.entry, err, want)
		}
	}
}

// withParts puts the earlier lines of some parts back, by nothing but what a report shows of them.
func withParts(text string, parts []textedit.Part) string {
	linesOf := func(cell fields.Cell) []string {
		if !cell.Present {
			return nil
		}
		return strings.Split(cell.Value.(string), "\n")
	}
	lines := strings.Split(text, "\n")
	for _, part := range slices.Backward(parts) {
		number, _ := strconv.Atoi(strings.Trim(part.Path, "[line ]"))
		end := number - 1 + len(linesOf(part.After))
		if number < 1 || end > len(lines) || !slices.Equal(lines[number-1:end], linesOf(part.After)) {
			return ""
		}
		lines = slices.Replace(lines, number-1, end, linesOf(part.Before)...)
	}
	return strings.Join(lines, "\n")
}

// Each text has the patch's line in another block too, by the time that it is checked and reverted.
func TestALineInAnotherBlockIsNotTakenForThePatchs(t *testing.T) {
	for name, c := range map[string]struct{ text, within, old, patched string }{
		"Corefile": {".:53 {\n    cache %s\n}\nlan:53 {\n    cache %s\n}\n", "^lan", "30", "60"},
		"INI":      {"[a]\r\ncache %s\r\n\r\n[b]\r\ncache %s\r\nsize = 1", `^\[b`, "= no", "= yes"},
		"TOML":     {"[[a]]\n  cache %s\n[plugins.\"b.c\"]\n  hosts = [\n    [\"x\"]\n  ]\n  cache %s\n", "plugins", "= false", "= true"},
		"nginx":    {"http {\n\tupstream a {\n\t\tcache %s\n\t}\n\tserver {\n\t\tcache %s\n\t}\n}\n", "server", "off;", "on;"},
	} {
		t.Run(name, func(t *testing.T) {
			with := func(other, own string) fields.Cell { return fields.Holding(fmt.Sprintf(c.text, other, own)) }
			directive := directiveOf(t, fmt.Sprintf("{$lines: [{text: 'cache %s', replaces: cache, within: '%s'}]}", c.patched, c.within))
			edited, edit := mustApply(t, directive, with(c.old, c.old))
			if !edited.Equal(with(c.old, c.patched)) {
				t.Fatalf("got %q", edited.Value)
			}
			if both := with(c.patched, c.patched); !editor.Holds(edit, both) || !editor.Revert(edit, both, nil, false).Value.Equal(with(c.patched, c.old)) {
				t.Errorf("with the line in both blocks, the revert gives %q", editor.Revert(edit, both, nil, false).Value.Value)
			}
			changed := with(c.patched, "other")
			if reverted := editor.Revert(edit, changed, nil, false); editor.Holds(edit, changed) || !reverted.Value.Equal(changed) || len(reverted.Kept) != 1 {
				t.Errorf("with the line only in the other block, the revert gives %q, and keeps %v", reverted.Value.Value, reverted.Kept)
			}
			if got := editor.Revert(edit, changed, nil, true).Value; !got.Equal(with(c.patched, c.old)) {
				t.Errorf("an overwriting revert gives %q", got.Value)
			}
		})
	}
}
