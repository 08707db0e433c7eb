package main

import (
	"errors"
	"io"
	"os"

	"github.com/spf13/pflag"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait/readiness/custom"
)

// waitingFlags defines the flags of the commands that wait, and reads the files and the variable that complete them.
type waitingFlags struct {
	*fleet.Rollout
	settings *manifest.Settings
	// onlyWaits is set for wait, which takes more conditions than a command that writes.
	onlyWaits bool
	ruleFiles []string
	// verifyCommand is empty without --verify.
	verifyCommand string
}

func newWaitingFlags(rollout *fleet.Rollout, settings *manifest.Settings) *waitingFlags {
	rollout.Wait.Grace, rollout.DefaultStableFor = fleet.DefaultGrace, fleet.DefaultStableFor
	return &waitingFlags{Rollout: rollout, settings: settings}
}

func (f *waitingFlags) batch(flags *pflag.FlagSet) {
	flags.Var(parsed(&f.Batches, fleet.ParseBatchSizes), "batch", "Write in batches of these `SIZES`, such as 1,10%,50%. Each waits for those before it, and the last size repeats")
}

func (f *waitingFlags) verdicts(flags *pflag.FlagSet) {
	forms := "condition=TYPE[=VALUE], jsonpath={.path}[=VALUE], cel=EXPRESSION or endpoints"
	if f.onlyWaits {
		forms = "create, delete, " + forms
	}
	flags.Var(predicates(&f.settings.For, f.onlyWaits), "for", "Wait for a `CONDITION`: "+forms+" (repeatable: all must hold)")
	flags.Var(predicates(&f.settings.FailOn, false), "fail-on", "Fail when a `CONDITION` holds (repeatable)")
	flags.Var(parsed(&f.settings.StableFor, parseStableFor), "stable-for",
		"Pass only when containers have stayed up for this `DURATION`; 0 turns that off (default $"+stableForVariable+", or 10s and until liveness probes have answered)")
	flags.BoolVar(&f.Wait.AwaitOldPods, "wait-for-old-pods", false, "Also wait until a workload's terminating pods are gone")
	flags.Var(parsed(&f.Wait.Grace, parseGrace), "grace", "Fail after this `DURATION` of a crash loop, a missing image or missing configuration (default 60s)")
	flags.BoolVar(&f.Wait.FailFast, "fail-fast", true, "Let pods fail a wait early, and one failure stop the other waits")
	flags.BoolVar(&f.Wait.Strict, "strict", false, "Fail on an object that is held or unverified")
	flags.StringArrayVar(&f.ruleFiles, "rules", nil, "Read readiness rules in CEL from a `FILE` (repeatable)")
	flags.Var(checked(&f.verifyCommand, func(string) error { return nil }), "verify",
		"Run this shell `COMMAND` when the waits of each batch have passed, and fail if it does. It gets the batch's -o json on stdin, and $KPATCH_CONTEXT")
}

// stableForVariable sets the default of --stable-for, so that one line can do it for a whole pipeline.
const stableForVariable = "KPATCH_STABLE_FOR"

func (f *waitingFlags) readDefaultMargin() error {
	text := os.Getenv(stableForVariable)
	if text == "" {
		return nil
	}
	margin, err := parseStableFor(text)
	if err != nil {
		return problem.New(problem.Invalid, "bad value %q in $%s: %w", text, stableForVariable, err)
	}
	f.DefaultStableFor = *margin
	return nil
}

const maxRulesSize = 3 << 20

// readRules reads the files of --rules. A later file's rule wins.
func (f *waitingFlags) readRules() error {
	var faults []error
	for _, path := range f.ruleFiles {
		rules, err := readRulesFile(path)
		f.Wait.Rules, faults = f.Wait.Rules.Merge(rules), append(faults, err)
	}
	return errors.Join(faults...)
}

func readRulesFile(path string) (*custom.Rules, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, problem.New(problem.Invalid, "cannot read --rules: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxRulesSize+1))
	if err != nil {
		return nil, problem.New(problem.Invalid, "cannot read --rules: %w", err)
	}
	if len(data) > maxRulesSize {
		return nil, problem.At(problem.Position{File: path}, problem.Invalid, "the rules are larger than 3 MiB: split the file, and repeat --rules")
	}
	return custom.ParseRules(path, data)
}
