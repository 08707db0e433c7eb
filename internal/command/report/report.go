// Package report prints what a run does: results on stdout; progress, warnings and errors on stderr.
// Every text that it did not write itself is redacted and escaped on the way.
package report

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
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
	// Markdown is a comment for a pull request.
	Markdown Format = "markdown"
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

// Reporter prints one run, by handing each part of it to its output. It is a fleet.Observer.
type Reporter struct {
	*printer
	*progress
	stdout   io.Writer
	remarks  *remarks
	failures *failures
	// warnings are kept for -o markdown.
	warnings []fleet.Warning
}

// uncheckedNote is said once, of a diff that has lacked a permission.
const uncheckedNote = "the server has not checked this result, since a permission is missing; kpatch has worked it out locally, " +
	"and the server's validation or admission may still refuse or change it"

// New returns a reporter. What it makes of each stream depends on whether that is a terminal.
func New(stdout, stderr io.Writer, options Options) *Reporter {
	p := &printer{Options: options, stderr: newConsole(stderr), now: time.Now, severalNamespaces: options.AllNamespaces}
	return &Reporter{printer: p, progress: &progress{printer: p}, stdout: stdout, remarks: newRemarks(p), failures: newFailures(p)}
}

// Warn prints a warning, once.
func (r *Reporter) Warn(warning fleet.Warning) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.remarks.print("warning", warning)
	if r.Format == Markdown {
		r.warnings = append(r.warnings, warning)
	}
}

// RollingBack explains what went wrong, before the evidence is taken back.
func (r *Reporter) RollingBack(results []*fleet.Result) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.rolledBack = true
	r.noticeNamespaces(results)
	r.failures.print(results)
	if !r.Quiet {
		r.stderr.println("rolling back what this run changed")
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
		r.failures.printError("", problem.Position{}, fmt.Errorf("cannot print the results: %w", err))
		class = problem.Worst(class, problem.Cluster)
	}
	statusTable{r.printer}.printOverview(outcome)
	r.remarks.printNotes(outcome.Results)
	if outcome.Unchecked {
		r.remarks.print("note", fleet.Warning{Text: uncheckedNote})
	}
	if err := (stepSummary{r.printer}).write(outcome); err != nil {
		r.remarks.print("warning", fleet.Warning{Text: "cannot write the step summary: " + err.Error()})
	}
	r.remarks.printRepeats()
	r.failures.print(outcome.Results)
	r.failures.printRunErrors(outcome.Err)
	if !r.Quiet {
		r.printEnding(outcome)
	}
	return class
}

// printResults writes all that goes to stdout.
func (r *Reporter) printResults(outcome fleet.Outcome) error {
	out := bufio.NewWriter(r.stdout)
	var err error
	switch {
	case r.Layout == Manifests && outcome.Class() != problem.None:
	case r.Layout == Manifests:
		_, err = out.WriteString(outcome.Rendered)
	case r.Format == JSON || r.Format == YAML:
		err = r.newScrubber().writeDocument(out, outcome, r.Format)
	case r.Format == Markdown:
		err = comment{r.published(), r.warnings}.write(out, outcome)
	case r.Format == Name:
		writeNames(out, outcome.Results, r.Layout)
	case r.Quiet:
	case r.Layout == Table:
		statusTable{r.printer}.write(out, outcome)
	default:
		err = resultLines{r.printer, paletteFor(r.stdout)}.write(out, outcome.Results)
	}
	if err != nil {
		return err
	}
	return out.Flush()
}

// printEnding says what the user can do next, and how far the run got.
// Only a run that waited, or that failed for some of several objects, gets a summary.
func (r *Reporter) printEnding(outcome fleet.Outcome) {
	stoppedPartWay := r.batch != nil && r.Layout == Lines && isFailure(outcome) && slices.ContainsFunc(outcome.Results, isInBatch)
	next := nextSteps{r.printer}
	if stoppedPartWay && !r.rolledBack {
		next.printRerun(outcome)
	}
	next.printUndo(outcome.Results, outcome.Class().IsSignal() || r.rolledBack)
	if stoppedPartWay {
		r.stderr.println(describeStages(outcome.Results))
	}
	failedAmongMany := len(outcome.Results) > 1 && isFailure(outcome) && r.Layout <= Verdicts
	if len(outcome.Results) > 0 && (r.waited || failedAmongMany) {
		r.stderr.println(r.summary(outcome))
	}
}

// Document returns what -o json prints for an outcome.
func (r *Reporter) Document(outcome fleet.Outcome) (string, error) {
	return r.newScrubber().document(outcome)
}
