package values

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamldoc"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"${a}":             "<a>",
		"x${a.b}:${c-d}":   "x<a.b>:<c-d>",
		"$${a} $1 $$ ${b}": "${a} $1 $$ <b>",
		"${größe}}$":       "<größe>}$",
		"${":               "refused",
		"${}":              "refused",
		"${ a }":           "refused",
		"${a:-1}":          "refused",
		"${a.}":            "refused",
		"${a${b}}":         "refused",
	} {
		parts, err := Parse(text)
		got := ""
		for _, part := range parts {
			if got += part.Literal; part.Name != "" {
				got += "<" + part.Name + ">"
			}
		}
		if err != nil {
			got = "refused"
		}
		if got != want {
			t.Errorf("%s is %s, want %s", text, got, want)
		}
	}
}

func TestAsTypedLosesNothing(t *testing.T) {
	for text, want := range map[string]any{"3": int64(3), "0": int64(0), "-2": int64(-2), "0.5": 0.5, "true": true, "false": false} {
		if got := Text(text).AsTyped().Data; got != want {
			t.Errorf("%s is %#v, want %#v", text, got, want)
		}
	}
	for _, text := range []string{"", "1.10", "1.0", "007", "1e3", "0x10", "1_000", "+1", "-0", ".5", "NaN", "+Inf", "yes", "True", "null", "100000000000000000000"} {
		if got := Text(text).AsTyped().Data; got != text {
			t.Errorf("%q became %#v", text, got)
		}
	}
}

// load writes the files as 1.yaml, 2.yaml and so on, for the context prod.
func load(t *testing.T, files []string, assignments ...Assignment) (*Scope, error) {
	t.Chdir(t.TempDir())
	sources := Sources{Assignments: assignments}
	for i, text := range files {
		sources.Files = append(sources.Files, fmt.Sprintf("%d.yaml", i+1))
		if err := os.WriteFile(sources.Files[i], []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	scopes, err := sources.Load([]string{"prod"})
	if err != nil {
		return nil, err
	}
	return scopes[0], nil
}

func TestLookup(t *testing.T) {
	t.Setenv("PORT", "80")
	t.Setenv("EMPTY", "")
	scope, err := load(t, []string{
		"a: 1\nb: {c: 1, d: &d 1.10}\ngone: 1\nhidden: {e: 1}\nset: 1\nalias: *d\nenv: test",
		"\ufeff---\r\na: two\r\nb.c: '2'\r\ngone:\r\nhidden: 2\r\nlist: [1]\r\nx: {y: 1}\r\nx.y: 2\r\nenv.HOME: /\r\n",
	}, Assignment{Text: "set=2"}, Assignment{Text: "set=3"}, Assignment{Text: "text=3", IsString: true}, Assignment{Text: "pair=a=b"})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"a": `"two" two`, "b.c": `"2" 2`, "b.d": "1.1 1.10", "alias": "1.1 1.10", "set": "3 3", "text": `"3" 3`, "pair": `"a=b" a=b`,
		"env": `"test" test`, "env.PORT": `"80" 80`, "context": `"prod" prod`,
		"absent":    "${absent} has no value; add it to 1.yaml or 2.yaml, or pass --set absent=VALUE",
		"gone":      "${gone} has no value at 2.yaml:4",
		"hidden.e":  "${hidden.e} has no value, as hidden at 2.yaml:5 is no map",
		"list":      "${list} is a map or list at 2.yaml:6",
		"b":         "${b} is a map or list at 1.yaml:2",
		"x.y":       "${x.y} is given twice, at 2.yaml:7 and 2.yaml:8",
		"env.EMPTY": "${env.EMPTY} has no value, as the variable is empty or not set",
		"env.HOME":  "${env.HOME} is never taken from 2.yaml:9",
	} {
		v, err := scope.Lookup(name)
		got := fmt.Sprintf("%#v %s", v.Data, v.Spelling)
		if err != nil {
			got = err.Error()
		}
		if got != want && (err == nil || !strings.HasPrefix(got, want)) {
			t.Errorf("%s gives %s, want %s", name, got, want)
		}
	}
}

func TestRefusedSources(t *testing.T) {
	for text, want := range map[string]string{
		"a=hunter2":         "1.yaml:1: a values file is a map",
		"\n":                "1.yaml: the file is empty",
		"a: 1\na: 2":        `1.yaml:2: duplicate key "a"`,
		"a: 1\n---\nb: 2":   "1.yaml:3: a values file holds one document",
		"a: 1\nb: !hunter2": "1.yaml:2: this value has a YAML tag",
		"a: \"hunter2":      "1.yaml:1: not valid YAML",
		"a: " + strings.Repeat("x", yamldoc.MaxDocumentBytes):       "the limit of 3 MiB",
		"a: " + strings.Repeat("[", 201) + strings.Repeat("]", 201): "200 levels",
	} {
		_, err := load(t, []string{text})
		if problem.ClassOf(err) != problem.Invalid || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.20s: got %v, want %s", text, err, want)
		}
	}
	for _, c := range []struct {
		sources       Sources
		context, want string
	}{
		{Sources{Assignments: []Assignment{{Text: "hunter2"}}}, "prod", "--set takes NAME=VALUE"},
		{Sources{Assignments: []Assignment{{Text: "a=hunter2\xff"}}}, "prod", "not UTF-8"},
		{Sources{Files: []string{"-"}}, "prod", "the path of a file"},
		{Sources{Files: []string{"{context}.yaml"}}, "", "pass --context NAME"},
		{Sources{Files: []string{"{context}.yaml"}}, "prod", "so write one for prod"},
	} {
		_, err := c.sources.Load([]string{c.context})
		if problem.ClassOf(err) != problem.Invalid || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestReview(t *testing.T) {
	used := []string{"image.tag", "replicas", "size", "zone1"}
	for _, c := range []struct{ file, set, want string }{
		{"{size: 1, other: 1, zone2: a}", "zone1=b", ""},
		{"{replica: 1}", "replicas=2", ""},
		{"{}", "replica=3", `--set replica: no patch uses this name (did you mean "replicas"?)`},
		{"{}", "zone1=a,size=b", "--set zone1 takes all after its = as one value; give size a --set of its own"},
		{"# nothing", "other=1", "warning: --set other does nothing"},
		{"{sise: 1}", "zone1=a", `warning: no patch uses this key (did you mean "size"?)`},
		{"image:\n  tga: 1", "zone1=a", `2.yaml:2: no patch uses this key (did you mean "image.tag"?), so an earlier file's value would count`},
		{"{replicas:3}", "zone1=a", `2.yaml:1: no patch uses this key (did you mean "replicas"?)`},
		{`{/* why */ "replicas": 3}`, "zone1=a", `2.yaml:1: no patch uses this key (did you mean "replicas"?)`},
	} {
		scope, err := load(t, []string{"{replicas: 1, image: {tag: 1}, zone1: a}", c.file}, Assignment{Text: c.set})
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		warnings, err := scope.Review(used)
		for _, warning := range warnings {
			got += "warning: " + warning.Text
		}
		if err != nil {
			got += err.Error()
		}
		if !strings.HasPrefix(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s with %s: got %q, want %q", c.file, c.set, got, c.want)
		}
	}
}
