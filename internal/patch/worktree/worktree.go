// Package worktree reads what kpatch needs to know of a git work tree. It takes the root, the origin and the commit from git's files,
// since the image of a CI job may have no git, and git refuses a checkout that another user owns.
package worktree

import (
	"os"
	"path/filepath"
	"strings"
)

// Tree is a git work tree.
type Tree struct {
	// Root is the folder that holds .git.
	Root string
	// Origin is the remote "origin" as host and path, such as github.com/shop/infra. It is empty if no host serves that remote.
	Origin string
}

// RootOf returns the root of the work tree around an absolute path, or "" outside git.
func RootOf(path string) string {
	for {
		if _, err := os.Lstat(filepath.Join(path, ".git")); err == nil {
			return path
		}
		if filepath.Dir(path) == path {
			return ""
		}
		path = filepath.Dir(path)
	}
}

// Open reads the work tree at a root. What cannot be read is left empty.
func Open(root string) Tree {
	config := readFile(filepath.Join(commonDir(gitDir(root)), "config"))
	return Tree{Root: root, Origin: hostAndPath(originURL(config))}
}

// gitDir returns the folder with the work tree's HEAD. In a linked work tree or a submodule, .git is a file that names it.
func gitDir(root string) string {
	dotGit := filepath.Join(root, ".git")
	if target, isLink := strings.CutPrefix(readFile(dotGit), "gitdir:"); isLink {
		return resolve(root, target)
	}
	return dotGit
}

// commonDir returns the folder with the configuration, which linked work trees share with the main one.
func commonDir(gitDir string) string {
	return resolve(gitDir, readFile(filepath.Join(gitDir, "commondir")))
}

func resolve(base, path string) string {
	if path = strings.TrimSpace(path); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}

// readFile returns "" for all but a regular file that can be read.
func readFile(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := os.ReadFile(path)
	return string(text)
}
