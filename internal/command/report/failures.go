package report

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
)

// namedRepeats is how many more objects are named for an error, after those for which it is spelt out.
const namedRepeats = 10

type failureKey struct {
	object.Ref
	context, patch, text string
}

// RollingBack explains what went wrong, before the evidence is taken back.
func (r *Reporter) RollingBack(results []*fleet.Result) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.rolledBack = true
	r.noticeNamespaces(results)
	r.printFailures(results)
	if !r.Quiet {
		r.stderr.println("rolling back what this run changed")
	}
}

// failure is the errors of one result that are yet to be printed.
type failure struct {
	*fleet.Result
	errs []error
}

func (r *Reporter) printFailures(results []*fleet.Result) {
	for _, alike := range groupBy(r.unexplained(results), failure.cause) {
		shown := min(len(alike), shownRepeats)
		for _, f := range alike[:shown] {
			r.printFailure(f)
		}
		if rest := alike[shown:]; len(rest) > 0 {
			r.printLevelled("error", fmt.Sprintf("the same for %d more: %s", len(rest), r.nameSome(rest)))
		}
	}
}

func (r *Reporter) unexplained(results []*fleet.Result) []failure {
	var failures []failure
	for _, result := range results {
		f := failure{Result: result}
		for _, err := range problem.Split(result.Err) {
			if key := (failureKey{result.Ref, result.Context, result.Patch, err.Error()}); !r.explained[key] {
				r.explained[key] = true
				f.errs = append(f.errs, err)
			}
		}
		if len(f.errs) > 0 {
			failures = append(failures, f)
		}
	}
	return failures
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

func (r *Reporter) printFailure(f failure) {
	for _, err := range f.errs {
		r.printError(r.label(f.Context, f.Ref), f.At, err)
	}
	// After a rollback, the diagnosis went with the first error.
	if key := (failureKey{Ref: f.Ref, context: f.Context, patch: f.Patch}); len(f.Diagnosis) > 0 && !r.explained[key] {
		r.explained[key] = true
		r.stderr.println("  " + hang(r.diagnosis(f.Diagnosis), "  "))
	}
}

func (r *Reporter) nameSome(failures []failure) string {
	var names []string
	for _, f := range failures[:min(len(failures), namedRepeats)] {
		names = append(names, cmp.Or(r.label(f.Context, f.Ref), oneLine(f.At.String())))
	}
	if len(failures) > namedRepeats {
		names = append(names, "... (-o json lists all)")
	}
	return strings.Join(names, ", ")
}

func (r *Reporter) printRunErrors(err error) {
	for _, alike := range groupBy(problem.Split(err), withoutPosition) {
		alike = mapped(groupBy(alike, error.Error), func(same []error) error { return same[0] })
		for _, one := range alike[:min(len(alike), shownRepeats)] {
			r.printError("", problem.Position{}, one)
		}
		if len(alike) > shownRepeats {
			r.printLevelled("error", fmt.Sprintf("the same in %s (-o json lists all)", counted(len(alike)-shownRepeats, "more place")))
		}
	}
}

// printError prints one error. An annotation needs a place, so it falls back on the start of the patch.
func (r *Reporter) printError(label string, patchAt problem.Position, err error) {
	at, text := problem.PositionOf(err), joinParts(": ", label, r.block(withoutPosition(err)))
	r.printLevelled("error", joinParts(": ", oneLine(at.String()), text))
	r.annotate(cmp.Or(at, patchAt), text)
}

func withoutPosition(err error) string {
	if placed, ok := errors.AsType[*problem.Error](err); ok {
		return strings.Replace(err.Error(), placed.Error(), placed.Err.Error(), 1)
	}
	return err.Error()
}

// groupBy keeps the order of first appearance.
func groupBy[T any](items []T, keyOf func(T) string) [][]T {
	var groups [][]T
	positions := map[string]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, known := positions[key]; !known {
			positions[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[positions[key]] = append(groups[positions[key]], item)
	}
	return groups
}
