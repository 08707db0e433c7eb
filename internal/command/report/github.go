package report

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/problem"
)

// maxAnnotations is how many errors GitHub shows for a step.
const maxAnnotations = 10

// GitHub is the GitHub Actions step that kpatch runs in.
type GitHub struct {
	// Workspace is the folder to which an annotation's file is relative.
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

// locate returns a file's path from the workspace, or "" for what is not a file, such as stdin or -p.
func (g *GitHub) locate(file string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	absolute, _ := filepath.Abs(file)
	if relative, err := filepath.Rel(g.Workspace, absolute); err == nil && filepath.IsLocal(relative) {
		file = relative
	}
	return filepath.ToSlash(file)
}
