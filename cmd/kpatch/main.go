// Command kpatch patches live Kubernetes objects, waits until they are ready, and can take a patch back.
package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/klog/v2"

	_ "kpatch.io/kpatch/cmd/kpatch/heap" // For the pace of the garbage collector.
	"kpatch.io/kpatch/internal/command/report"
	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/problem"
)

func main() {
	// client-go logs what it also returns as an error, or retries.
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))
	streams := genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}
	os.Exit(int(execute(untilSignal(), os.Args, streams)))
}

// invocation is what the commands of one process share.
type invocation struct {
	genericiooptions.IOStreams
	// program is how the user calls kpatch, and args are the arguments after that.
	program    string
	args       []string
	began      time.Time
	connection *connection
}

// exitCode ends a command that has already reported its outcome.
type exitCode problem.Class

func (exitCode) Error() string { return "already reported" }

// execute runs a command line and returns the exit code.
func execute(ctx context.Context, argv []string, streams genericiooptions.IOStreams) problem.Class {
	in := &invocation{IOStreams: streams, began: time.Now(), connection: newConnection()}
	in.program, in.args = calledAs(argv)
	root := newRootCommand(in)
	root.SetArgs(in.args)
	cmd, err := root.ExecuteContextC(ctx)
	if code, reported := errors.AsType[exitCode](err); reported || err == nil {
		return problem.Class(code)
	}
	if cmd.Name() == renderName {
		// Its stdout goes to a program that would take any text there for manifests.
		return in.refuse(err, report.Text)
	}
	return in.refuse(err, formatAskedFor(in.args))
}

// refuse reports a bad command line.
func (in *invocation) refuse(err error, format report.Format) problem.Class {
	var faults []error
	for _, fault := range problem.Split(err) {
		if _, classed := errors.AsType[*problem.Error](fault); !classed {
			fault = problem.New(problem.Invalid, "%w", fault)
		}
		faults = append(faults, fault)
	}
	options := report.Options{Format: format, Began: in.began, GitHub: report.DetectGitHub()}
	return report.New(in.Out, in.ErrOut, options).Finish(fleet.Outcome{Err: errors.Join(faults...)})
}
