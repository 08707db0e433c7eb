package main

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"kpatch.io/kpatch/internal/command/report"
	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
)

// runner turns a command's flags into a request, runs it, and reports the outcome.
type runner struct {
	*invocation
	cmd  *cobra.Command
	verb func(context.Context, fleet.Env, fleet.Request) fleet.Outcome

	request     fleet.Request
	output      report.Options
	contexts    []string
	ruleFiles   []string
	concurrency int
	showSecrets bool
	// verifyCommand is empty without --verify.
	verifyCommand string
	// dialsAhead is set for a command that always needs the cluster after it has read its files.
	dialsAhead bool
}

// newRunner makes cmd run verb.
func newRunner(in *invocation, cmd *cobra.Command, verb func(context.Context, fleet.Env, fleet.Request) fleet.Outcome) *runner {
	r := &runner{invocation: in, cmd: cmd, verb: verb, concurrency: cluster.DefaultConcurrency}
	r.request = fleet.Request{Grace: fleet.DefaultGrace, DefaultStableFor: fleet.DefaultStableFor, FailFast: true}
	cmd.RunE, cmd.ValidArgsFunction = r.run, in.connection.completeTargets
	cmd.Flags().SortFlags = false
	return r
}

func (r *runner) run(cmd *cobra.Command, args []string) error {
	stages, stagesErr := r.connection.stages(r.contexts)
	if err := errors.Join(checkDetachedValues(cmd.Flags(), r.args), checkPatchFile(cmd.Flags(), args),
		r.connection.check(), stagesErr, r.readRules(), r.readDefaultMargin()); err != nil {
		return err
	}
	r.request.Targets, r.request.Namespace, r.request.Input.Stdin = args, *r.connection.Namespace, r.In
	reporter := r.newReporter()
	r.warnOfRepeatedContext(reporter)
	defer context.AfterFunc(cmd.Context(), func() {
		reporter.Warn(fleet.Warning{Text: "stopping; a second signal exits at once, with no report"})
	})()
	env := fleet.Env{Stages: stages, Secrets: reporter.Secrets, Observer: reporter, Verify: verifier(r.verifyCommand, reporter), Began: r.began}
	env.Connect = func(context string) (fleet.Connection, error) { return r.connect(context, reporter) }
	if r.dialsAhead && len(stages) == 0 && len(r.request.Input.Files) > 0 && !r.readsStdin() && r.request.DryRun != fleet.ClientDryRun {
		env.Connect = dialedAhead(env.Connect(""))
	}
	return exitCode(reporter.Finish(r.verb(cmd.Context(), env, r.request)))
}

// dialedAhead has a connection's first round trip pass while the files are read. Its error waits, so that theirs come first.
func dialedAhead(connection fleet.Connection, err error) func(string) (fleet.Connection, error) {
	if err == nil {
		connection.Client.DialAhead()
	}
	return func(string) (fleet.Connection, error) { return connection, err }
}

// stableForVariable sets the default of --stable-for, so that one line can do it for a whole pipeline.
const stableForVariable = "KPATCH_STABLE_FOR"

func (r *runner) readDefaultMargin() error {
	text := os.Getenv(stableForVariable)
	if text == "" {
		return nil
	}
	margin, err := parseStableFor(text)
	if err != nil {
		return problem.New(problem.Invalid, "bad value %q in $%s: %w", text, stableForVariable, err)
	}
	r.request.DefaultStableFor = *margin
	return nil
}

func (r *runner) readsStdin() bool { return slices.Contains(r.request.Input.Files, "-") }

func (r *runner) newReporter() *report.Reporter {
	options := r.output
	options.DryRun, options.AllNamespaces = r.request.DryRun, r.request.AllNamespaces || r.request.NamespaceSelector != nil
	options.Began, options.GitHub, options.CommandLine = r.began, report.DetectGitHub(), r.commandLine()
	if !r.showSecrets {
		options.Secrets = &object.Redactor{}
	}
	return report.New(r.Out, r.ErrOut, options)
}

func (r *runner) connect(context string, observer fleet.Observer) (fleet.Connection, error) {
	connected, err := r.connection.connect(context, func(config *rest.Config) {
		config.WarningHandlerWithContext = serverWarnings{observer, context}
		if r.readsStdin() {
			denyStdin(config, "used by -f -")
		}
	})
	if err == nil {
		connected.Client.Concurrency = r.concurrency
	}
	return connected, err
}

// denyStdin keeps a credential plugin from prompting.
func denyStdin(config *rest.Config, reason string) {
	if config.ExecProvider != nil {
		config.ExecProvider.StdinUnavailable, config.ExecProvider.StdinUnavailableMessage = true, reason
	}
}
