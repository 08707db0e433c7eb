package report

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/patch/worktree"
	"kpatch.io/kpatch/internal/problem"
)

// maxAnnotations is how many errors GitHub shows for a step.
const maxAnnotations = 10

// GitHub is the GitHub Actions step that kpatch runs in.
type GitHub struct {
	// Workspace is the folder in which, or beneath which, the repository is checked out.
	Workspace   string
	SummaryFile string
}

// DetectGitHub returns nil outside GitHub Actions.
func DetectGitHub() *GitHub {
	if os.Getenv("GITHUB_ACTIONS") != "true" {
		return nil
	}
	return &GitHub{Workspace: os.Getenv("GITHUB_WORKSPACE"), SummaryFile: os.Getenv("GITHUB_STEP_SUMMARY")}
}

// annotations prints errors as the commands that make GitHub show them beside their lines.
type annotations struct {
	github  *GitHub
	stderr  *console
	printed int
}

func (a *annotations) print(at problem.Position, safeText string) {
	if a.github == nil || a.printed == maxAnnotations {
		return
	}
	a.printed++
	var properties []string
	if file := a.github.locate(at.File); file != "" {
		properties = append(properties, "file="+strings.NewReplacer(":", "%3A", ",", "%2C").Replace(commandData(escape(file))))
		if at.Line > 0 {
			properties = append(properties, "line="+strconv.Itoa(at.Line))
		}
	}
	a.stderr.println(view.Join(" ", "::error", strings.Join(properties, ",")) + "::" + commandData(safeText))
}

func commandData(text string) string {
	return strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A").Replace(text)
}

// locate returns a file's path in its repository, or "" for what is not a file, such as stdin or -p.
// The checkout may lie beneath the workspace. One that was made without git is taken to be the workspace itself.
func (g *GitHub) locate(file string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	absolute, workspace := realPath(file), realPath(g.Workspace)
	root := worktree.RootOf(absolute)
	if _, inWorkspace := pathIn(workspace, absolute); inWorkspace && g.Workspace != "" && len(workspace) > len(root) {
		root = workspace
	}
	if relative, ok := pathIn(root, absolute); ok {
		file = relative
	}
	return filepath.ToSlash(file)
}

// realPath follows links, since GitHub shows an annotation on the file that holds the lines.
func realPath(path string) string {
	absolute, _ := filepath.Abs(path)
	resolved, _ := filepath.EvalSymlinks(absolute)
	return cmp.Or(resolved, absolute)
}

func pathIn(folder, path string) (relative string, ok bool) {
	relative, err := filepath.Rel(folder, path)
	return relative, err == nil && filepath.IsLocal(relative)
}
