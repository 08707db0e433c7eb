package manifest

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamldoc"
)

const (
	stdinName  = yamldoc.StdinName
	inlineName = "<-p>"
)

var (
	urlScheme = regexp.MustCompile(`^(?i)https?://`)
	// clutter matches what git, a mounted ConfigMap, macOS and Emacs leave in a folder.
	clutter = regexp.MustCompile(`^\.(git$|[._#])`)
)

// loader gathers the sources of an Input.
type loader struct {
	recursive bool
	sources   []*yamldoc.Source
	// provenances has an entry for each source.
	provenances map[*yamldoc.Source]provenance
	errs        []error
	// room is how many more bytes may be read. It is negative once the input has passed the limit.
	room    int
	visited map[string]bool
	files   *Files
}

// load does not read the files of passOver, so that values files may stand in a folder of patches.
func load(in Input, passOver []string) *loader {
	l := &loader{recursive: in.Recursive, room: yamldoc.MaxInputBytes, visited: map[string]bool{}, files: newFiles()}
	l.provenances = map[*yamldoc.Source]provenance{}
	for _, path := range passOver {
		l.isNew(path)
	}
	for i, path := range in.Files {
		switch {
		case path == "":
			l.fail("", "-f has an empty value; give a file, a folder, or - for stdin")
		case path == "-" && slices.Contains(in.Files[:i], "-"):
			l.fail(stdinName, "stdin can be read only once; give -f - once")
		case path == "-" && in.Stdin == nil:
			l.fail(stdinName, "there is no stdin to read; give a file")
		case path == "-":
			l.add(&yamldoc.Source{Name: stdinName}, in.Stdin)
		case urlScheme.MatchString(path):
			// The URL is left out, as it may hold a token.
			l.fail("", "-f does not fetch URLs; pipe it in: curl -fsSL URL | kpatch ... -f -")
		default:
			l.addArgument(path)
		}
	}
	for _, text := range in.Inline {
		l.add(&yamldoc.Source{Name: inlineName}, strings.NewReader(text))
	}
	return l
}

// IsArgument reports whether the patch is the value of -p.
func (p *Patch) IsArgument() bool { return p.At.File == inlineName }

// names lists the input as messages spell it.
func (in Input) names() []string {
	names := slices.Clone(in.Files)
	if i := slices.Index(names, "-"); i >= 0 {
		names[i] = stdinName
	}
	if len(in.Inline) > 0 {
		names = append(names, inlineName)
	}
	return names
}

func (l *loader) addArgument(path string) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		l.cannotRead(path, err)
	case !info.IsDir():
		l.addFile(path, info)
	case !l.addFolder(path):
		l.fail(path, "the folder holds no patch; only .yaml, .yml and .json files are read, and subfolders only with -R")
	}
}

// addFolder reports whether it has dealt with anything in the folder.
func (l *loader) addFolder(folder string) (found bool) {
	if !l.isNew(folder) {
		return true
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		l.cannotRead(folder, err)
		return true
	}
	for _, entry := range entries {
		// filepath.Join would resolve .. without regard to symbolic links.
		path := strings.TrimSuffix(folder, string(filepath.Separator)) + string(filepath.Separator) + entry.Name()
		found = !clutter.MatchString(entry.Name()) && l.addEntry(path) || found
	}
	return found
}

func (l *loader) addEntry(path string) bool {
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		return l.recursive && l.addFolder(path)
	case !slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(path))):
		return false
	case err != nil:
		l.cannotRead(path, err)
	default:
		l.addFile(path, info)
	}
	return true
}

func (l *loader) addFile(path string, info fs.FileInfo) {
	if l.room < 0 || !l.isNew(path) {
		return
	}
	file, err := os.Open(path)
	if err != nil {
		l.cannotRead(path, err)
		return
	}
	defer file.Close()
	s := &yamldoc.Source{Name: path}
	if info.Size() > 0 {
		l.files.read = append(l.files.read, info)
	}
	if info.Mode().IsRegular() && !isDescriptor(path) {
		if l.provenances[s], err = l.files.provenanceOf(path); err != nil {
			l.cannotRead(path, err)
			return
		}
	}
	l.add(s, file)
}

// isNew reports whether a file or folder is met for the first time, under any spelling.
func (l *loader) isNew(path string) bool {
	if resolved, err := realPath(path); err == nil {
		path = resolved
	}
	met := l.visited[path]
	l.visited[path] = true
	return !met
}

func (l *loader) add(s *yamldoc.Source, from io.Reader) {
	if l.room < 0 {
		return
	}
	size, err := s.Fill(from, l.room)
	l.room -= size
	if err != nil {
		l.errs = append(l.errs, err)
		return
	}
	l.sources = append(l.sources, s)
	if _, isFile := l.provenances[s]; !isFile {
		l.provenances[s] = provenance{files: l.files}
		l.files.hasEmptyStream = l.files.hasEmptyStream || size == 0
	}
}

func (l *loader) cannotRead(path string, err error) {
	l.errs = append(l.errs, yamldoc.CannotRead(path, err))
}

func (l *loader) fail(file, text string) {
	l.errs = append(l.errs, invalid(problem.Position{File: file}, "%s", text))
}
