package manifest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const scale = header + "spec: {replicas: 3}\n"

// inTree makes files in a new working directory. A text that starts with -> makes a symbolic link.
func inTree(t *testing.T, files map[string]string) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(root)
	for path, text := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if target, isLink := strings.CutPrefix(text, "->"); isLink {
			err = os.Symlink(target, path)
		} else {
			err = os.WriteFile(path, []byte(text), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestFilesAndFolders(t *testing.T) {
	inTree(t, map[string]string{
		"d/b.yml": scale, "d/a.yaml": scale, "d/c.JSON": scale, "d/README.md": "x", "d/._a.yaml": "\xff", "d/aa/e.yaml": scale,
		"d/aa/loop": "->..", "link": "->d", "plain": scale,
		"mount/..2024/p.yaml": scale, "mount/..data": "->..2024", "mount/p.yaml": "->..data/p.yaml",
	})
	for args, want := range map[string]string{
		"d":                               "d/a.yaml d/b.yml d/c.JSON",
		"-R d/":                           "d/a.yaml d/aa/e.yaml d/b.yml d/c.JSON",
		"-R mount":                        "mount/p.yaml",
		"plain ./d/b.yml d link/a.yaml d": "plain ./d/b.yml d/a.yaml d/c.JSON",
	} {
		files, recursive := strings.CutPrefix(args, "-R ")
		var got []string
		for _, p := range mustRead(t, Input{Files: strings.Fields(files), Recursive: recursive}) {
			got = append(got, filepath.ToSlash(p.At.File))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", args, got, want)
		}
	}
}

func TestRefusedSources(t *testing.T) {
	inTree(t, map[string]string{"d/sub/a.yaml": scale, "broken/a.yaml": "->gone"})
	for args, want := range map[string]string{
		"nope.yaml":                "nope.yaml: cannot be read: no such file",
		"broken":                   "a.yaml: cannot be read",
		"d":                        "subfolders only with -R",
		"- -":                      "stdin can be read only once",
		"https://127.0.0.1/a.yaml": "pipe it in",
		"":                         "-f has an empty value",
	} {
		_ = checkRefused(t, Input{Files: strings.Split(args, " "), Stdin: strings.NewReader(scale)}, want)
	}
}

func TestEmptySourceBesideOthersIsNoted(t *testing.T) {
	in := piped("")
	in.Inline = []string{scale}
	if got := warningsOf(readOne(t, in)); got != "<stdin>: holds no patch" {
		t.Errorf("got %q", got)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const asYAML = "# é\n---\n" + header + "data:\n  a: |\n    é\n    b\n"
	const asJSON = "\n\n{\"apiVersion\": \"apps/v1\", \"kind\": \"Deployment\",\n\n\n\n\"data\": {\"a\": \"é\\nb\\n\"}}"
	for _, clean := range []string{asYAML, asJSON} {
		crlf := strings.ReplaceAll(clean, "\n", "\r\n")
		little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
		big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)
		for _, text := range []string{clean, crlf, "\ufeff" + clean, little, big} {
			p := readOne(t, piped(text))
			checkBody(t, p.Body, `data: {a: "é\nb\n"}`)
			if p.At.Line != 3 || p.Locate("data.a", nil).Line != 7 {
				t.Errorf("%q: got %v and %v", text, p.At, p.Locate("data.a", nil))
			}
		}
	}
}
