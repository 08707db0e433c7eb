package worktree

import (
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
			if err := os.WriteFile(filepath.Join(root, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		expect := func(when, name, want string) {
			t.Helper()
			if got := new(Commits).Of(filepath.Join(root, name)); got != want {
				t.Errorf("%s, %s: got %q, want %q", format, when, got, want)
			}
		}
		write("web.yaml", "a: 1\n")
		expect("outside git", "web.yaml", "")
		git("init", "-q", "--object-format="+format)
		expect("before the first commit", "web.yaml", "")
		write("web-"+strings.Repeat("long", 40)+".yaml", "b: 1\n")
		git("add", ".")
		git("commit", "-qm", "first")
		head := git("rev-parse", "HEAD")
		expect("committed", "web.yaml", head)
		git("pack-refs", "--all")
		git("update-index", "--index-version=4")
		expect("packed and compressed", "web.yaml", head)
		git("worktree", "add", "-q", "--detach", "linked")
		expect("detached and linked", "linked/web.yaml", head)
		write("new.yaml", "a: 1\n")
		expect("untracked", "new.yaml", head+DirtySuffix)
		write("web.yaml", "a: 1\r\n")
		expect("other line ends", "web.yaml", head)
		write("web.yaml", "a: 2\n")
		expect("edited", "web.yaml", head+DirtySuffix)
		git("add", "web.yaml")
		expect("staged", "web.yaml", head+DirtySuffix)
		git("commit", "-qm", "second")
		expect("committed again", "web.yaml", git("rev-parse", "HEAD"))

		whole := []byte(readFile(filepath.Join(root, ".git", "index")))
		for size := range len(whole) / 2 {
			if blobs := parseIndex(whole[:size], len(head)/2).blobs; len(blobs) > 0 {
				t.Errorf("%s: the first %d bytes of the index give %d files", format, size, len(blobs))
			}
		}
	}
}
