// Package report prints what a run does: results on stdout; progress, warnings and errors on stderr.
// Every text that it did not write itself is redacted and escaped on the way.
package report

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"
	"time"

	"kpatch.io/kpatch/internal/object"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/run"
)

// Format is a value of -o.
type Format string

// The formats.
const (
	Text Format = ""
	JSON Format = "json"
	YAML Format = "yaml"
	Name Format = "name"
)

// Layout is the shape of a command's results as text.
type Layout int

// The layouts.
const (
	// Lines gives each result a line, after its diff if it has one.
	Lines Layout = iota
	// Verdicts does the same with the state in place of the action.
	Verdicts
	Diffs
	Table
)

// Options says what to print.
type Options struct {
	Format Format
	Layout Layout
	Quiet  bool
	DryRun run.DryRun
	// AllNamespaces makes every mention of an object name its namespace.
	AllNamespaces bool
	Secrets       *object.Redactor
	Began         time.Time
	CommandLine   CommandLine
	// GitHub is nil outside GitHub Actions.
	GitHub *GitHub
}

// Reporter prints one run. It is a run.Observer.
type Reporter struct {
	Options
	stdout io.Writer
	stderr *console
	now    func() time.Time

	mutex sync.Mutex
	// severalNamespaces is set once it is known that the run spans them.
	severalNamespaces bool
	remarks           remarks
	// explained holds the failures that were printed before a rollback.
	explained          map[failureKey]bool
	annotations        int
	board              *board
	waited, rolledBack bool
}

// New returns a reporter. What it makes of each stream depends on whether that is a terminal.
func New(stdout, stderr io.Writer, options Options) *Reporter {
	return &Reporter{
		Options: options, stdout: stdout, stderr: newConsole(stderr), now: time.Now,
		severalNamespaces: options.AllNamespaces, explained: map[failureKey]bool{},
	}
}

// Finish prints the outcome and returns the exit code.
func (r *Reporter) Finish(outcome run.Outcome) problem.Class {
	r.WaitEnded()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.noticeNamespaces(outcome.Results)
	class := outcome.Class()
	if err := r.printResults(outcome); err != nil && !errors.Is(err, syscall.EPIPE) {
		r.printError(object.Ref{}, problem.Position{}, fmt.Errorf("cannot print the results: %w", err))
		class = problem.Worst(class, problem.Cluster)
	}
	r.printNotes(outcome.Results)
	r.appendStepSummary(outcome)
	r.printRepeats()
	r.printFailures(outcome.Results)
	r.printRunErrors(outcome.Err)
	r.printUndo(outcome)
	r.printSummary(outcome)
	return class
}

func (r *Reporter) printResults(outcome run.Outcome) error {
	out := bufio.NewWriter(r.stdout)
	var err error
	switch {
	case r.Format == JSON || r.Format == YAML:
		err = r.writeDocument(out, outcome)
	case r.Format == Name:
		r.writeNames(out, outcome.Results)
	case r.Quiet:
	case r.Layout == Table:
		r.writeTable(out, outcome)
	default:
		err = r.writeText(out, outcome.Results)
	}
	if err != nil {
		return err
	}
	return out.Flush()
}

func (r *Reporter) noticeNamespaces(results []*run.Result) {
	r.severalNamespaces = r.severalNamespaces || spansNamespaces(results, func(result *run.Result) string { return result.Namespace })
}

func spansNamespaces[T any](items []T, namespaceOf func(T) string) bool {
	seen := ""
	for _, item := range items {
		if namespace := namespaceOf(item); seen == "" {
			seen = namespace
		} else if namespace != "" && namespace != seen {
			return true
		}
	}
	return false
}

// label names an object in a form that kubectl takes. It is empty for a patch that never found its kind.
func (r *Reporter) label(ref object.Ref) string {
	if ref.Kind == "" {
		return ""
	}
	if r.severalNamespaces && ref.Namespace != "" {
		return oneLine(ref.String() + " -n " + ref.Namespace)
	}
	return oneLine(ref.String())
}
