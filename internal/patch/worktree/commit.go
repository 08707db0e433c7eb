package worktree

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

// DirtySuffix follows a commit that lacks a file as it is now, as it does in git describe --dirty.
const DirtySuffix = "-dirty"

// maxSymbolicRefs is how many references git follows from HEAD.
const maxSymbolicRefs = 5

var isObjectName = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`).MatchString

// Commits tells which commit files come from. It looks at each folder once, and only when it is asked.
// Its zero value is ready, and safe for concurrent use.
type Commits struct {
	mutex   sync.Mutex
	folders map[string]folder
}

// A folder is the commit that a folder's work tree is at, and the paths of the files in it that differ from that commit.
type folder struct {
	commit      string
	uncommitted map[string]bool
}

// Of returns the commit that a file's work tree is at, with DirtySuffix if git says that the file differs. It is empty outside git.
func (c *Commits) Of(ctx context.Context, file string) string {
	path, err := withoutLinks(file)
	if err != nil {
		return ""
	}
	around := c.folder(ctx, filepath.Dir(path))
	if around.uncommitted[path] {
		return around.commit + DirtySuffix
	}
	return around.commit
}

func (c *Commits) folder(ctx context.Context, path string) folder {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.folders == nil {
		c.folders = map[string]folder{}
	}
	if _, known := c.folders[path]; !known {
		c.folders[path] = readFolder(ctx, path)
	}
	return c.folders[path]
}

// readFolder knows of no uncommitted files where git is missing or refuses. That is a CI job, whose checkout is fresh.
func readFolder(ctx context.Context, path string) folder {
	root := RootOf(path)
	if root == "" {
		return folder{}
	}
	found := folder{commit: headOf(gitDir(root)), uncommitted: map[string]bool{}}
	if found.commit == "" {
		return found
	}
	status, _ := exec.CommandContext(ctx, "git", "-C", path, "--no-optional-locks", "-c", "core.fsmonitor=false",
		"status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored", "--", ":(glob)*").Output()
	for entry := range strings.SplitSeq(string(status), "\x00") {
		// Two letters and a space come before the path.
		if len(entry) > 3 {
			found.uncommitted[filepath.Join(root, entry[3:])] = true
		}
	}
	return found
}

// withoutLinks returns an absolute path. It follows links before it takes a step up, as opening the file does.
func withoutLinks(path string) (string, error) {
	if !filepath.IsAbs(path) {
		current, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = current + string(filepath.Separator) + path
	}
	return filepath.EvalSymlinks(path)
}

// headOf returns "" before the first commit, and where the references are in a reftable.
func headOf(gitDir string) string {
	common, text := commonDir(gitDir), readFile(filepath.Join(gitDir, "HEAD"))
	for range maxSymbolicRefs {
		ref, isSymbolic := strings.CutPrefix(text, "ref:")
		if ref = strings.TrimSpace(ref); !isSymbolic || !filepath.IsLocal(ref) {
			break
		}
		if text = readFile(filepath.Join(common, ref)); text == "" {
			text = packedRef(readFile(filepath.Join(common, "packed-refs")), ref)
		}
	}
	if text = strings.TrimSpace(text); isObjectName(text) {
		return text
	}
	return ""
}

func packedRef(packed, ref string) string {
	for line := range strings.Lines(packed) {
		if commit, name, _ := strings.Cut(strings.TrimSpace(line), " "); name == ref {
			return commit
		}
	}
	return ""
}
