package worktree

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestCommitClaimsOnlyWhatItHas(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	for _, format := range []string{"sha1", "sha256"} {
		root := t.TempDir()
		git := func(args ...string) string {
			t.Helper()
			cmd := exec.CommandContext(t.Context(), "git", append([]string{"-C", root, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
			cmd.Env = []string{"HOME=" + root, "GIT_CONFIG_NOSYSTEM=1"}
			out, err := cmd.CombinedOutput()
			if err != nil {
				t.Fatalf("git %s: %v: %s", args, err, out)
			}
			return strings.TrimSpace(string(out))
		}
		write := func(name, text string) {
			t.Helper()
			path := filepath.Join(root, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
				t.Fatal(err)
			}
		}
		expect := func(when, name, want string) {
			t.Helper()
			if got := new(Commits).Of(t.Context(), filepath.Join(root, name)); got != want {
				t.Errorf("%s, %s: got %q, want %q", format, when, got, want)
			}
		}
		write("web.yaml", "a: 1\n")
		expect("outside git", "web.yaml", "")
		git("init", "-q", "--object-format="+format)
		expect("before the first commit", "web.yaml", "")
		git("add", ".")
		git("commit", "-qm", "first")
		head := git("rev-parse", "HEAD")
		expect("committed", "web.yaml", head)
		git("pack-refs", "--all")
		expect("packed", "web.yaml", head)
		git("worktree", "add", "-q", "--detach", "linked")
		expect("detached and linked", "linked/web.yaml", head)
		write("new.yaml", "a: 1\n")
		expect("untracked", "new.yaml", head+DirtySuffix)
		write("web.yaml", "a: 2\n")
		expect("edited", "web.yaml", head+DirtySuffix)
		git("add", "web.yaml")
		expect("staged", "web.yaml", head+DirtySuffix)
		git("commit", "-qm", "second")
		expect("committed again", "web.yaml", git("rev-parse", "HEAD"))
		git("reset", "-q", "--soft", "HEAD^")
		expect("taken out of the commit", "web.yaml", head+DirtySuffix)
		write(".gitignore", "ignored/\n")
		write("ignored/web.yaml", "a: 1\n")
		expect("ignored", "ignored/web.yaml", head+DirtySuffix)
	}
}
