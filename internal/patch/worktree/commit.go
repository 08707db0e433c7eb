package worktree

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // Git names its objects by it.
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

// DirtySuffix follows a commit that cannot be shown to have a file as it is, as it does in git describe --dirty.
const DirtySuffix = "-dirty"

// maxSymbolicRefs is how many references git follows from HEAD.
const maxSymbolicRefs = 5

var isObjectName = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`).MatchString

// Commits tells which commit files come from. It reads each work tree and file once, and only when it is asked.
// Its zero value is ready, and safe for concurrent use.
type Commits struct {
	mutex     sync.Mutex
	checkouts map[string]checkout
	byFile    map[string]string
}

// A checkout is the commit that a work tree is at, and the files that git knows it to have.
type checkout struct {
	commit string
	index  index
}

// Of returns the commit that a file's work tree is at, with DirtySuffix unless the file is as in that commit. It is empty outside git.
func (c *Commits) Of(file string) string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.byFile == nil {
		c.checkouts, c.byFile = map[string]checkout{}, map[string]string{}
	}
	if _, known := c.byFile[file]; !known {
		c.byFile[file] = c.lookUp(file)
	}
	return c.byFile[file]
}

func (c *Commits) lookUp(file string) string {
	path, err := withoutLinks(file)
	root := RootOf(path)
	if err != nil || root == "" {
		return ""
	}
	tree, known := c.checkouts[root]
	if !known {
		if tree.commit = headOf(gitDir(root)); tree.commit != "" {
			tree.index = parseIndex([]byte(readFile(filepath.Join(gitDir(root), "index"))), len(tree.commit)/2)
		}
		c.checkouts[root] = tree
	}
	name, _ := filepath.Rel(root, path)
	if tree.commit == "" || tree.has(filepath.ToSlash(name), []byte(readFile(path))) {
		return tree.commit
	}
	return tree.commit + DirtySuffix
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

// has goes by the index, since the commit's own files may be deep in a pack. It allows for a checkout that has changed the line ends.
func (c checkout) has(name string, content []byte) bool {
	blob := c.index.blobs[name]
	return !c.index.hasStagedChanges && blob != nil &&
		(bytes.Equal(blob, blobName(content, len(blob))) || bytes.Equal(blob, blobName(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")), len(blob))))
}

func blobName(content []byte, size int) []byte {
	hash := sha1.New() //nolint:gosec // Git names its objects by it.
	if size == sha256.Size {
		hash = sha256.New()
	}
	fmt.Fprintf(hash, "blob %d\x00%s", len(content), content)
	return hash.Sum(nil)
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
