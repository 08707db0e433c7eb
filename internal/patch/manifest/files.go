package manifest

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/worktree"
)

// maxSearchedFolders bounds the search for a file outside git, of whose path a record has only a hash.
const maxSearchedFolders = 2000

// Files is what a run has read, and its view of the folders around that. It is safe for concurrent use once the input is read.
type Files struct {
	// folders has those that hold the files, as they were spelt.
	folders map[string]folder
	// trees has the work trees around them, by root.
	trees map[string]worktree.Tree
	// read leaves out a file with nothing in it, since the command that was to fill it may have failed.
	read           []fs.FileInfo
	hasEmptyStream bool

	mutex  sync.Mutex
	unread map[object.Source]bool
	nearby []string
}

type folder struct {
	// path is absolute, and free of links.
	path string
	// tree is zero outside git.
	tree worktree.Tree
}

func newFiles() *Files {
	return &Files{folders: map[string]folder{}, trees: map[string]worktree.Tree{}, unread: map[object.Source]bool{}}
}

// folderAt remembers where a folder really is, and which work tree it is in.
func (f *Files) folderAt(spelt string) (folder, error) {
	if known, ok := f.folders[spelt]; ok {
		return known, nil
	}
	path, err := realPath(spelt + ".")
	if err != nil {
		return folder{}, err
	}
	root := worktree.RootOf(path)
	if _, known := f.trees[root]; !known && root != "" {
		f.trees[root] = worktree.Open(root)
	}
	f.folders[spelt] = folder{path: path, tree: f.trees[root]}
	return f.folders[spelt], nil
}

// HasEmptyStream reports whether stdin, a pipe or a -p gave nothing at all.
func (f *Files) HasEmptyStream() bool { return f.hasEmptyStream }

// ForeignTo reports whether a source is known to be in another repository than all of the run's files.
func (f *Files) ForeignTo(source object.Source) bool {
	foreign := false
	for _, tree := range f.trees {
		own := object.Source{Origin: tree.Origin}
		if own.SharesOriginWith(source) {
			return false
		}
		foreign = foreign || own.IsForeignTo(source)
	}
	return foreign
}

// LeftUnread reports whether the file of a source still exists, and the run has read nothing from it. A file that is out of sight counts as gone.
func (f *Files) LeftUnread(source object.Source) bool {
	// Anybody who can edit an object can edit its record.
	if !filepath.IsLocal(filepath.FromSlash(source.File)) {
		return false
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if _, known := f.unread[source]; !known {
		f.unread[source] = f.isUnreadIn(f.placesOf(source), source.File)
	}
	return f.unread[source]
}

func (f *Files) isUnreadIn(folders []string, file string) (exists bool) {
	for _, folder := range folders {
		info, err := os.Stat(filepath.Join(folder, filepath.FromSlash(file)))
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		if slices.ContainsFunc(f.read, func(read fs.FileInfo) bool { return os.SameFile(read, info) }) {
			return false
		}
		exists = true
	}
	return exists
}

// placesOf returns the folders from which a source's file may be reached by its stored path.
func (f *Files) placesOf(source object.Source) []string {
	own := f.ownFolders()
	if source.PathHash != "" {
		holdsIt := func(folder string) bool {
			return object.LooseFile(filepath.ToSlash(filepath.Join(folder, source.File))) == source
		}
		if i := slices.IndexFunc(own, holdsIt); i >= 0 {
			return own[i : i+1]
		}
		if f.nearby == nil {
			f.nearby = foldersNear(own)
		}
		if i := slices.IndexFunc(f.nearby, holdsIt); i >= 0 {
			return f.nearby[i : i+1]
		}
		// The files have been copied to another place, as in a CI job with a new workspace each time.
		return own
	}
	var roots []string
	for _, folder := range own {
		root := worktree.RootOf(folder)
		if root == "" {
			// In a copy of a repository with no .git, any folder above may be the root.
			roots = append(roots, ancestorsOf(folder)...)
		} else if !source.IsForeignTo(object.Source{Origin: f.trees[root].Origin}) {
			roots = append(roots, root)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(roots)))
}

// ownFolders returns the folders of the run's files, or for a run that has read none, the working directory.
func (f *Files) ownFolders() []string {
	paths := map[string]bool{}
	for _, folder := range f.folders {
		paths[folder.path] = true
	}
	if len(paths) == 0 {
		if current, err := realPath("."); err == nil {
			paths[current] = true
		}
	}
	return slices.Sorted(maps.Keys(paths))
}

// ancestorsOf starts with the folder itself.
func ancestorsOf(folder string) []string {
	if parent := filepath.Dir(folder); parent != folder {
		return append([]string{folder}, ancestorsOf(parent)...)
	}
	return []string{folder}
}

// foldersNear returns the folders above some, and those beneath their parents and the working directory, the nearest first.
func foldersNear(own []string) []string {
	var above, queue []string
	for _, folder := range own {
		above, queue = append(above, ancestorsOf(folder)...), append(queue, folder, filepath.Dir(folder))
	}
	if current, err := realPath("."); err == nil {
		queue = append(queue, current)
	}
	listed := map[string]bool{}
	for i := 0; i < len(queue) && len(listed) < maxSearchedFolders; i++ {
		// Beneath the root of the file system are /proc and the mounts of other machines.
		if folder := queue[i]; !listed[folder] && filepath.Dir(folder) != folder {
			listed[folder] = true
			entries, _ := os.ReadDir(folder)
			for _, entry := range entries {
				if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
					queue = append(queue, filepath.Join(folder, entry.Name()))
				}
			}
		}
	}
	return append(above, queue...)
}
