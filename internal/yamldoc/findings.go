package yamldoc

import (
	"fmt"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/problem"
)

// maxShown bounds, in bytes, a key that a message repeats.
const maxShown = 320

// Warning is a remark on a document.
type Warning struct {
	At   problem.Position
	Text string
}

// Findings collects the errors and warnings about a document, up to MaxErrors of each.
type Findings struct {
	Errors   []error
	Warnings []Warning
}

// Fail adds an error that names a node's line and path.
func (f *Findings) Fail(n *Node, format string, args ...any) {
	f.FailAt(n.At, n.String(), format, args...)
}

// FailAt adds an error about a line. The path may be empty.
func (f *Findings) FailAt(at problem.Position, path, format string, args ...any) {
	if len(f.Errors) >= MaxErrors {
		return
	}
	// Two checks may find the same fault.
	err := invalid(at, "%s", about(path, format, args...))
	if !slices.ContainsFunc(f.Errors, func(other error) bool { return other.Error() == err.Error() }) {
		f.Errors = append(f.Errors, err)
	}
}

// Warn adds a warning that names a node's line and path.
func (f *Findings) Warn(n *Node, format string, args ...any) {
	if len(f.Warnings) < MaxErrors {
		f.Warnings = append(f.Warnings, Warning{n.At, about(n.String(), format, args...)})
	}
}

func about(path, format string, args ...any) string {
	return strings.TrimPrefix(path+": "+fmt.Sprintf(format, args...), ": ")
}

// Clip shortens a key for a message.
func Clip(text string) string {
	if len(text) > maxShown {
		return strings.ToValidUTF8(text[:maxShown], "") + "..."
	}
	return text
}

// Misspelt points out a key of a map that is near the one which it lacks.
func (n *Node) Misspelt(wanted string) string {
	for _, m := range n.Members() {
		if m.Name != wanted && problem.DidYouMean(m.Name, []string{wanted}) != "" {
			return fmt.Sprintf(" (is %q misspelt?)", m.Name)
		}
	}
	return ""
}
