package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/worktree"
)

func identityOfFile(t *testing.T, path string) object.Identity {
	t.Helper()
	return readOne(t, Input{Files: []string{path}}).Identity
}

// Clusters store these. If one changes, every patch applied before becomes a stranger.
func TestInlineIdentitiesNeverChange(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"spec: {replicas: 3}", "kpatch-inline-ecc9a7afce42-8025feff"},
		{"metadata: {labels: {a.b/c: d, é<: null}}", "kpatch-inline-f33aa85b6588-02db7790"},
		{"containers: [{name: app, image: a, args: [x], ports: [{containerPort: 80}]}]", "kpatch-inline-44b619e9f1a7-f32719d1"},
		{"args: [{$patch: merge}, --a, {key: k, seconds: 1.5}]", "kpatch-inline-e64312d3bcc3-e6f1dca2"},
		{"{env: [{name: A, $patch: delete}], $deleteFromPrimitiveList/args: [--old]}", "kpatch-inline-24246f72c9a0-3a254b8a"},
		{"{kind: Secret, stringData: {password: x}}", "kpatch-inline-432cdbb99073-9f8ac696"},
	} {
		if got := readOne(t, fragment(c.text)).Identity; got.Manager != c.want || got.Explicit || object.Named(got.Name).Manager != c.want {
			t.Errorf("%s: got %s, want %s", c.text, got.Manager, c.want)
		}
	}
}

func TestFileIdentitiesNeverChange(t *testing.T) {
	root := inTree(t, map[string]string{
		"one/.git/HEAD": "", "one/deploy/web.yaml": scale, "one/other/web.yaml": scale,
		"two/.git": "gitdir: elsewhere", "two/deploy/web.yaml": scale + "x: 1", "link": "->one/deploy",
	})
	check := func(path, want string) {
		if got := identityOfFile(t, path); got.Name+" "+got.Manager != want || got.Explicit {
			t.Errorf("%s: got %s %s, want %s", path, got.Name, got.Manager, want)
		}
	}
	const web = "deploy/web.yaml kpatch-web-f573a83f"
	for _, path := range []string{"one/deploy/web.yaml", "two/deploy/web.yaml", "link/web.yaml", "link/../deploy/web.yaml", filepath.Join(root, "link/web.yaml")} {
		check(path, web)
	}
	t.Chdir(filepath.Join(root, "link"))
	check("web.yaml", web)
	check("../other/web.yaml", "other/web.yaml kpatch-web-a1d0914c")
}

func TestIdentityOutsideGit(t *testing.T) {
	root := inTree(t, map[string]string{"a/..1/patch.yaml": scale, "a/patch.yaml": "->..1/patch.yaml"})
	if worktree.RootOf(root) != "" {
		t.Skip("the temporary folder is inside a git work tree")
	}
	if got, want := identityOfFile(t, "a/patch.yaml"), object.Derived("patch.yaml", filepath.ToSlash(root)+"/a/patch.yaml"); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDescriptorsAreInline(t *testing.T) {
	inTree(t, map[string]string{"a.yaml": scale})
	file, err := os.Open("a.yaml")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	path := fmt.Sprintf("/dev/fd/%d", file.Fd())
	if _, err := os.Stat(path); err != nil {
		t.Skip(err)
	}
	if got, want := identityOfFile(t, path), readOne(t, piped(scale)).Identity; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWhatContinuesAnInlinePatch(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"{a: 1, b: 2}", `{"b": 3, "a": null}`, true},
		{"a: 1", header + "a: 1", true},
		{"a: 1", "{a: 1, metadata: {annotations: {kpatch.io/force: true}}}", true},
		{"c: [{name: a, image: v1}, {name: b}]", "c: [{name: b}, {name: a, image: v2}]", true},
		{"args: [a]", "args: [{$patch: replace}, b, c]", true},
		{"{kind: Secret, stringData: {a: x}}", "{kind: Secret, data: {a: eQ==}}", true},
		{"a: 1", "{a: 1, b: 1}", false},
		{"a: {b: 1}", "a.b: 1", false},
		{"c: [{name: a, image: v1}]", "c: [{name: b, image: v1}]", false},
		{"p: [{port: 1, targetPort: 2}]", "p: [{port: 1, nodePort: 2}]", false},
		{"args: [{$patch: merge}, a]", "args: [{$patch: merge}, b]", false},
		{"args: [{$patch: merge}, a]", "$deleteFromPrimitiveList/args: [a]", false},
		{"env: [{name: A, $patch: delete}]", "env: [{name: B, $patch: delete}]", false},
	} {
		if same := readOne(t, fragment(c.a)).Identity == readOne(t, fragment(c.b)).Identity; same != c.same {
			t.Errorf("%s and %s: same is %v", c.a, c.b, same)
		}
	}
}

func TestWhatContinuesAStrategicPatch(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"c: [{name: a, image: v1}]", "c: [{name: a, image: v2}]", true},
		{"m: [{name: a, mountPath: /a, readOnly: true}]", "m: [{name: a, mountPath: /a, readOnly: false}]", true},
		{"c: [{name: a, ports: [{containerPort: 81}]}]", "c: [{name: a, ports: [{containerPort: 82}]}]", false},
		{"metadata: {finalizers: [a.test/one]}", "metadata: {finalizers: [a.test/two]}", false},
		{"m: [{name: a, mountPath: /a}]", "m: [{name: a, mountPath: /b}]", false},
	} {
		if same := readOne(t, typed(StrategicPatch, c.a)).Identity == readOne(t, typed(StrategicPatch, c.b)).Identity; same != c.same {
			t.Errorf("%s and %s: same is %v", c.a, c.b, same)
		}
	}
}
