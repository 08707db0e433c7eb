package main

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"

	"kpatch.io/kpatch/internal/command"
	"kpatch.io/kpatch/internal/command/report"
	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
)

// A runner gives a command what it runs in: its clusters and its reporter. It has the flags for those two.
type runner struct {
	*invocation
	cmd  *cobra.Command
	verb func(context.Context, fleet.Env) fleet.Outcome

	// input and dryRun point into the command's options. A command that does not wait has waiting flags that nothing sets.
	input   *command.Input
	dryRun  *fleet.DryRun
	waiting *waitingFlags
	// dialsAhead is set for a command that always needs the cluster after it has read its files.
	dialsAhead bool

	output      report.Options
	showSecrets bool
	contexts    []string
	concurrency int
}

// newRunner makes cmd run verb, with options as the command line leaves them. input is their Input.
func newRunner[O any](in *invocation, cmd *cobra.Command, verb func(context.Context, fleet.Env, O) fleet.Outcome, options *O, input *command.Input) *runner {
	r := &runner{invocation: in, cmd: cmd, input: input, concurrency: cluster.DefaultConcurrency}
	r.verb = func(ctx context.Context, env fleet.Env) fleet.Outcome { return verb(ctx, env, *options) }
	r.dryRun, r.waiting = new(fleet.NoDryRun), &waitingFlags{Rollout: &fleet.Rollout{}}
	cmd.RunE, cmd.ValidArgsFunction = r.run, in.connection.completeTargets
	cmd.Flags().SortFlags = false
	return r
}

// addGroup adds flags that help shows under one heading, in the order of their definition.
func (r *runner) addGroup(group string, definitions ...flagDefinition) {
	flags := pflag.NewFlagSet(group, pflag.ContinueOnError)
	flags.SortFlags = false
	for _, define := range definitions {
		define(flags)
	}
	flags.VisitAll(func(flag *pflag.Flag) {
		putInGroup(flag, group)
		flag.Hidden = flag.Hidden || group == unlistedGroup
	})
	r.cmd.Flags().AddFlagSet(flags)
	flags.VisitAll(func(flag *pflag.Flag) { r.connection.addValueCompletion(r.cmd, flag) })
}

// addCommonFlags ends the flags of every command that runs.
func (r *runner) addCommonFlags(layout report.Layout) {
	r.output.Layout = layout
	r.addGroup("Output", func(flags *pflag.FlagSet) {
		flags.VarP(parsed(&r.output.Format, parseFormat), "output", "o", "Print the results in a `FORMAT`: json, yaml, name, or markdown for a pull request")
		flags.BoolVarP(&r.output.Quiet, "quiet", "q", false, "Print only errors, and what -o asks for")
		flags.BoolVar(&r.showSecrets, "show-secrets", false, "Do not mask the values of Secrets")
	})
	r.addGroup(connectionGroup, func(flags *pflag.FlagSet) {
		flags.StringArrayVar(&r.contexts, "contexts", nil, "Run in these `CONTEXTS` side by side: names or globs, with commas. Each repeat of the flag is a later stage")
		flags.Var(parsed(&r.concurrency, parseConcurrency), "concurrency", "Work on `N` objects at once in each cluster (default "+strconv.Itoa(cluster.DefaultConcurrency)+")")
	})
}

func (r *runner) run(cmd *cobra.Command, args []string) error {
	stages, stagesErr := r.connection.stages(r.contexts)
	if err := errors.Join(checkDetachedValues(cmd.Flags(), r.args), checkPatchFile(cmd.Flags(), args),
		r.connection.check(), stagesErr, r.waiting.readRules(), r.waiting.readDefaultMargin()); err != nil {
		return err
	}
	r.input.Targets, r.input.Namespace, r.input.Patches.Stdin = args, *r.connection.Namespace, r.In
	r.input.Kubeconfig = r.contextNames
	reporter := r.newReporter()
	r.warnOfRepeatedContext(cmd, reporter)
	defer context.AfterFunc(cmd.Context(), func() {
		reporter.Warn(fleet.Warning{Text: "stopping; a second signal exits at once, with no report"})
	})()
	env := fleet.Env{Stages: stages, Secrets: reporter.Secrets, Observer: reporter, Verify: verifier(r.waiting.verifyCommand, reporter), Began: r.began}
	env.Connect = func(context string) (fleet.Connection, error) { return r.connect(context, reporter) }
	if r.dialsAhead && len(stages) == 0 && len(r.input.Patches.Files) > 0 && !r.readsStdin() && *r.dryRun != fleet.ClientDryRun {
		env.Connect = dialedAhead(env.Connect(""))
	}
	return exitCode(reporter.Finish(r.verb(cmd.Context(), env)))
}

// dialedAhead has a connection's first round trip pass while the files are read. Its error waits, so that theirs come first.
func dialedAhead(connection fleet.Connection, err error) func(string) (fleet.Connection, error) {
	if err == nil {
		connection.Client.DialAhead()
	}
	return func(string) (fleet.Connection, error) { return connection, err }
}

func (r *runner) readsStdin() bool { return slices.Contains(r.input.Patches.Files, "-") }

func (r *runner) newReporter() *report.Reporter {
	options := r.output
	options.DryRun, options.AllNamespaces = *r.dryRun, r.input.AllNamespaces || r.input.NamespaceSelector != nil
	options.Began, options.GitHub, options.CommandLine = r.began, report.DetectGitHub(), r.commandLine(r.cmd)
	if !r.showSecrets {
		options.Secrets = &object.Redactor{}
	}
	return report.New(r.Out, r.ErrOut, options)
}

func (r *runner) connect(context string, observer fleet.Observer) (fleet.Connection, error) {
	var server string
	connected, err := r.connection.connect(context, func(config *rest.Config) {
		server = config.Host
		config.WarningHandlerWithContext = serverWarnings{observer, context}
		if r.readsStdin() {
			denyStdin(config, "used by -f -")
		}
	})
	if err == nil {
		connected.Client.Concurrency, connected.Server = r.concurrency, server
	}
	return connected, err
}

// denyStdin keeps a credential plugin from prompting.
func denyStdin(config *rest.Config, reason string) {
	if config.ExecProvider != nil {
		config.ExecProvider.StdinUnavailable, config.ExecProvider.StdinUnavailableMessage = true, reason
	}
}
