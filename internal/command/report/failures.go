package report

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
)

// namedRepeats is how many more objects are named for an error, after those for which it is spelt out.
const namedRepeats = 10

type failureKey struct {
	object.Ref
	context, patch, text string
}

// failures prints errors with their diagnoses: each once, and alike ones for a few objects at most.
type failures struct {
	*printer
	// explained holds those that were printed before a rollback.
	explained   map[failureKey]bool
	annotations annotations
}

func newFailures(p *printer) *failures {
	return &failures{printer: p, explained: map[failureKey]bool{}, annotations: annotations{github: p.GitHub, stderr: p.stderr}}
}

// failure is the errors of one result that are yet to be printed.
type failure struct {
	*fleet.Result
	errs []error
}

func (fs *failures) print(results []*fleet.Result) {
	for _, alike := range groupBy(fs.unexplained(results), failure.cause) {
		shown := min(len(alike), shownRepeats)
		for _, f := range alike[:shown] {
			fs.printOne(f)
		}
		if rest := alike[shown:]; len(rest) > 0 {
			fs.printLevelled("error", fmt.Sprintf("the same for %d more: %s", len(rest), fs.nameSome(rest)))
		}
	}
}

func (fs *failures) unexplained(results []*fleet.Result) []failure {
	var found []failure
	for _, result := range results {
		f := failure{Result: result}
		for _, err := range problem.Split(result.Err) {
			if key := (failureKey{result.Ref, result.Context, result.Patch, err.Error()}); !fs.explained[key] {
				fs.explained[key] = true
				f.errs = append(f.errs, err)
			}
		}
		if len(f.errs) > 0 {
			found = append(found, f)
		}
	}
	return found
}

// cause is the same for failures that differ only in their object, context and position.
func (f failure) cause() string {
	var parts []string
	for _, err := range f.errs {
		parts = append(parts, strings.NewReplacer(`"`+f.Name+`"`, "", `"`+f.Context+`"`, "").Replace(withoutPosition(err)))
	}
	for _, finding := range f.Diagnosis {
		parts = append(parts, finding.Reason)
	}
	return strings.Join(parts, "\n")
}

func (fs *failures) printOne(f failure) {
	for _, err := range f.errs {
		fs.printError(fs.label(f.Context, f.Ref), f.At, err)
	}
	// After a rollback, the diagnosis went with the first error.
	if key := (failureKey{Ref: f.Ref, context: f.Context, patch: f.Patch}); len(f.Diagnosis) > 0 && !fs.explained[key] {
		fs.explained[key] = true
		fs.stderr.println("  " + hang(fs.diagnosis(f.Diagnosis), "  "))
	}
}

func (fs *failures) nameSome(rest []failure) string {
	var names []string
	for _, f := range rest[:min(len(rest), namedRepeats)] {
		names = append(names, cmp.Or(fs.label(f.Context, f.Ref), oneLine(f.At.String())))
	}
	if len(rest) > namedRepeats {
		names = append(names, "... (-o json lists all)")
	}
	return strings.Join(names, ", ")
}

func (fs *failures) printRunErrors(err error) {
	for _, alike := range groupBy(problem.Split(err), withoutPosition) {
		alike = mapped(groupBy(alike, error.Error), func(same []error) error { return same[0] })
		for _, one := range alike[:min(len(alike), shownRepeats)] {
			fs.printError("", problem.Position{}, one)
		}
		if len(alike) > shownRepeats {
			fs.printLevelled("error", fmt.Sprintf("the same in %s (-o json lists all)", view.Counted(len(alike)-shownRepeats, "more place")))
		}
	}
}

// printError prints one error. An annotation needs a place, so it falls back on the start of the patch.
func (fs *failures) printError(label string, patchAt problem.Position, err error) {
	at, text := problem.PositionOf(err), view.Join(": ", label, fs.block(withoutPosition(err)))
	fs.printLevelled("error", view.Join(": ", oneLine(at.String()), text))
	fs.annotations.print(cmp.Or(at, patchAt), text)
}

func withoutPosition(err error) string {
	if placed, ok := errors.AsType[*problem.Error](err); ok {
		return strings.Replace(err.Error(), placed.Error(), placed.Err.Error(), 1)
	}
	return err.Error()
}
