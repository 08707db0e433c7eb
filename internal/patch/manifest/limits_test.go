package manifest

import (
	"fmt"
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/yamldoc"
)

func nested(levels int, inside string) string {
	return strings.Repeat("[", levels) + inside + strings.Repeat("]", levels)
}

func aliasBomb(levels int) string {
	text := "a0: &a0 {k: v}\n"
	for i := 1; i <= levels; i++ {
		text += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 10))
	}
	return text
}

func documentOf(bytes int) string { return "a: " + strings.Repeat("x", bytes-len("a: \n")) + "\n" }

func commentOf(bytes int) string { return "#" + strings.Repeat("x", bytes-len("#\n")) + "\n" }

var pastLimits = []struct {
	name, want string
	text       func() string
}{
	{"input", "limit of 64 MiB", func() string { return commentOf(yamldoc.MaxInputBytes-3) + "a: 1" }},
	{"document", ":3: the document passes the limit of 3 MiB", func() string { return "a: 1\n---\n" + documentOf(yamldoc.MaxDocumentBytes+1) }},
	{"JSON document", "limit of 3 MiB", func() string { return `{"a": [` + strings.Repeat("1,", yamldoc.MaxDocumentBytes) + "1]}" }},
	{"documents", ":200001: the input passes the limit of 100,000", func() string { return strings.Repeat("a: 1\n---\n", MaxTargets+1) }},
	{"JSON documents", "limit of 100,000", func() string { return strings.Repeat("{}", MaxTargets+1) }},
	{"items", "limit of 100,000", func() string { return "a: 1\n---\nkind: List\nitems: [" + strings.Repeat("{},", MaxTargets) + "]" }},
	{"levels", ":2: the document passes the limit of 200 levels", func() string { return "a:\n  " + nested(yamldoc.MaxDepth, "") }},
	{"very many levels", "200 levels", func() string { return "a: " + nested(1<<20, "") }},
	{"JSON levels", "200 levels", func() string { return `{"a": ` + nested(yamldoc.MaxDepth, "") + "}" }},
	{"very many JSON levels", "200 levels", func() string { return `{"a": ` + nested(1<<20, "") + "}" }},
	{"levels by alias", ":2: the document passes the limit of 200 levels", func() string { return "a: &a " + nested(100, "") + "\nb: " + nested(100, "*a") }},
	{"alias bomb", "3 MiB once its aliases expand", func() string { return aliasBomb(30) }},
	{"many small bombs", "2,000,000 copied", func() string { return strings.Repeat(aliasBomb(5)+"---\n", 1000) }},
	{"many long aliases", "64 MiB once its aliases expand", func() string {
		return strings.Repeat("a: &a "+strings.Repeat("x", 1000)+"\nb: ["+strings.Repeat("*a,", 2000)+"]\n---\n", 100)
	}},
}

func TestInputPastALimitGivesNoPatches(t *testing.T) {
	for _, c := range pastLimits {
		t.Run(c.name, func(t *testing.T) {
			if patches, err := Read(fragment(c.text())); len(patches) > 0 || err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %d patches and %v, want %q", len(patches), err, c.want)
			}
		})
	}
}

func TestInputAtALimitIsRead(t *testing.T) {
	for name, c := range map[string]struct {
		text func() string
		want int
	}{
		"input":           {func() string { return commentOf(yamldoc.MaxInputBytes-4) + "a: 1" }, 1},
		"document":        {func() string { return documentOf(yamldoc.MaxDocumentBytes) }, 1},
		"documents":       {func() string { return strings.Repeat(`{"a":1}`, MaxTargets) }, MaxTargets},
		"empty documents": {func() string { return strings.Repeat("---\n", MaxTargets+1) + "a: 1" }, 1},
		"levels":          {func() string { return "a: " + nested(yamldoc.MaxDepth-1, "1") }, 1},
		"aliases":         {func() string { return aliasBomb(4) }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			if got := len(mustRead(t, fragment(c.text()))); got != c.want {
				t.Errorf("got %d patches, want %d", got, c.want)
			}
		})
	}
}

func TestInputLimitCountsAllSources(t *testing.T) {
	half := commentOf(yamldoc.MaxInputBytes / 2)
	_ = checkRefused(t, Input{Inline: []string{half, half, scale}}, "limit of 64 MiB")
}

func TestErrorsAreBounded(t *testing.T) {
	err := checkRefused(t, piped(strings.Repeat("x\n---\n", 5000)), "too many errors")
	if lines := strings.Count(err.Error(), "\n") + 1; lines != yamldoc.MaxErrors+1 {
		t.Errorf("got %d errors", lines)
	}
}

func BenchmarkRefusal(b *testing.B) {
	for _, c := range pastLimits {
		b.Run(c.name, func(b *testing.B) {
			in := fragment(c.text())
			for b.Loop() {
				if _, err := Read(in); !yamldoc.IsPastLimit(err) {
					b.Fatal(err)
				}
			}
		})
	}
}
