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

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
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
	// Manifests prints what render made, and nothing at all after an error.
	Manifests
)

// Options says what to print.
type Options struct {
	Format Format
	Layout Layout
	Quiet  bool
	DryRun fleet.DryRun
	// AllNamespaces makes every mention of an object name its namespace.
	AllNamespaces bool
	Secrets       *object.Redactor
	Began         time.Time
	CommandLine   CommandLine
	// GitHub is nil outside GitHub Actions.
	GitHub *GitHub
}

// Reporter prints one run. It is a fleet.Observer.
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
	explained   map[failureKey]bool
	annotations int
	// batch is nil until the first has begun.
	batch              *fleet.Batch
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
func (r *Reporter) Finish(outcome fleet.Outcome) problem.Class {
	r.WaitEnded()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.noticeNamespaces(outcome.Results)
	class := outcome.Class()
	if err := r.printResults(outcome); err != nil && !errors.Is(err, syscall.EPIPE) {
		r.printError("", problem.Position{}, fmt.Errorf("cannot print the results: %w", err))
		class = problem.Worst(class, problem.Cluster)
	}
	r.printOverview(outcome)
	r.printNotes(outcome.Results)
	r.appendStepSummary(outcome)
	r.printRepeats()
	r.printFailures(outcome.Results)
	r.printRunErrors(outcome.Err)
	r.printRerun(outcome)
	r.printUndo(outcome)
	r.printBatches(outcome)
	r.printSummary(outcome)
	return class
}

func (r *Reporter) printResults(outcome fleet.Outcome) error {
	out := bufio.NewWriter(r.stdout)
	var err error
	switch {
	case r.Layout == Manifests && outcome.Class() != problem.None:
	case r.Layout == Manifests:
		_, err = out.WriteString(outcome.Rendered)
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

func (r *Reporter) noticeNamespaces(results []*fleet.Result) {
	r.severalNamespaces = r.severalNamespaces || spansNamespaces(results, placeOf)
}

func placeOf(result *fleet.Result) (context, namespace string) {
	return result.Context, result.Namespace
}

// spansNamespaces reports whether any one context has items in two namespaces.
func spansNamespaces[T any](items []T, placeOf func(T) (context, namespace string)) bool {
	seen := map[string]string{}
	for _, item := range items {
		context, namespace := placeOf(item)
		if seen[context] == "" {
			seen[context] = namespace
		} else if namespace != "" && namespace != seen[context] {
			return true
		}
	}
	return false
}

// label names an object in a form that kubectl takes. With no kind, as for a patch that never found one, it names at most the context.
func (r *Reporter) label(context string, ref object.Ref) string {
	if ref.Kind == "" && context != "" {
		return "context " + oneLine(context)
	}
	if ref.Kind == "" {
		return ""
	}
	label := ref.String()
	if r.severalNamespaces && ref.Namespace != "" {
		label += " -n " + ref.Namespace
	}
	if context != "" {
		label += " --context " + context
	}
	return oneLine(label)
}
