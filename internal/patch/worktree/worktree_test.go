package worktree

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Clusters store origins. If one changes, a repository becomes a stranger to its own patches.
func TestSpellingsOfARemote(t *testing.T) {
	for want, remotes := range map[string][]string{
		"github.com/shop/infra": {
			"https://github.com/shop/infra", "https://GitHub.com/shop/infra.git/", "http://www.github.com:80/shop/infra.git",
			"git@github.com:shop/infra.git", "github.com:/shop/infra", "ssh://git@github.com/shop/infra.git", "git://github.com/shop/infra",
			"git+ssh://git@ssh.github.com:443/shop/infra.git", "https://x-access-token:s3cret@github.com/shop/infra",
			"https://s3cret@github.com/shop/infra", "https://me:s3@cr/et@github.com/shop/infra", "https://me:12/s3cret@github.com/shop/infra",
			"https://github.com/shop/infra.git?token=s3cret", "https://github.com/shop/infra#s3cret", "me:s3cret@github.com:shop/infra",
		},
		"dev.azure.com/shop/the platform/infra": {
			"https://shop@dev.azure.com/shop/the%20platform/_git/infra", "git@ssh.dev.azure.com:v3/shop/the%20platform/infra",
			"https://shop.visualstudio.com/DefaultCollection/the%20platform/_git/infra", "shop@vs-ssh.visualstudio.com:v3/shop/the%20platform/infra",
		},
		"git.example.com/shop/infra":        {"https://git.example.com/scm/shop/infra.git", "ssh://git@git.example.com:7999/shop/infra.git"},
		"gitlab.example.com/shop/ops/infra": {"https://gitlab-ci-token:s3cret@gitlab.example.com/shop/ops/infra.git"},
		"[::1]/infra":                       {"ssh://git@[::1]:22/infra", "git@[::1]:infra"},
		"": {
			"", "/home/me/infra", "../infra", "./a:b", "file:///home/me/infra", `C:\me\infra`, "C:/me/infra", "ext::ssh -i s3cret host",
			"https://me:s3#cret@github.com/shop/infra", "https://github.com/shop/infra?token=s3@cret/x", "https://github.com/a%0Ab",
			"file://localhost/home/me/infra",
		},
	} {
		for _, remote := range remotes {
			if got := hostAndPath(remote); got != want {
				t.Errorf("%s: got %q, want %q", remote, got, want)
			}
		}
	}
}

func TestOriginInTheConfiguration(t *testing.T) {
	for config, want := range map[string]string{
		"[remote \"fork\"]\n\turl = a\n[remote \"origin\"]\n\tpushurl = b\n\turl = c\n\turl = d\n": "c",
		"[Remote \"origin\"] URL=\"a#b\" ; a comment\r\n":                                          "a#b",
		"[remote.origin]\n# url = a\nurl = b":                                                      "b",
		"[remote \"Origin\"]\nurl = a\n[remote \"origin\"]\n[submodule \"origin\"]\nurl = b":       "",
	} {
		if got := originURL(config); got != want {
			t.Errorf("%q: got %q, want %q", config, got, want)
		}
	}
}

func TestWorkTreesThatGitMakes(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	top := t.TempDir()
	for _, args := range [][]string{
		{"init", "-q", "main"},
		{"-C", "main", "remote", "add", "origin", "git@example.com:shop/infra.git"},
		{"-C", "main", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-q", "--allow-empty", "-m", "first"},
		{"-C", "main", "worktree", "add", "-q", "../linked"},
		{"init", "-q", "--separate-git-dir=apart.git", "main/module"},
		{"-C", "main/module", "remote", "add", "origin", "https://example.com/shop/module"},
		{"clone", "-q", "main", "clone"},
	} {
		git := exec.CommandContext(t.Context(), "git", args...)
		git.Dir, git.Env = top, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + top, "GIT_CONFIG_NOSYSTEM=1"}
		if output, err := git.CombinedOutput(); err != nil {
			t.Fatalf("git %v: %v: %s", args, err, output)
		}
	}
	for folder, origin := range map[string]string{
		"main": "example.com/shop/infra", "linked": "example.com/shop/infra", "main/module": "example.com/shop/module", "clone": "",
	} {
		root := filepath.Join(top, folder)
		if got, want := Open(RootOf(filepath.Join(root, "patches"))), (Tree{Root: root, Origin: origin}); got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
