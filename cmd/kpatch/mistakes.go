package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kpatch.io/kpatch/internal/command"
	"kpatch.io/kpatch/internal/command/report"
	"kpatch.io/kpatch/internal/problem"
)

// patchesForVerbs gives, for each of kubectl's commands that edit an object, the arguments of an apply that does the same.
var patchesForVerbs = map[string]string{
	"annotate": `deploy/web -p 'metadata: {annotations: {team: shop}}'`,
	"cordon":   `node/node-1 -p 'spec: {unschedulable: true}'`,
	"label":    `deploy/web -p 'metadata: {labels: {team: shop}}'`,
	"patch":    `deploy/web --type strategic -p '{"spec": {"minReadySeconds": 10}}'`,
	"scale":    `deploy/web -p 'spec: {replicas: 3}'`,
	"set":      `deploy/web -p 'spec: {template: {spec: {containers: [{name: app, image: "web:2"}]}}}'`,
	"taint":    `node/node-1 -p 'spec: {taints: [{$patch: merge}, {key: dedicated, value: gpu, effect: NoSchedule}]}'`,
	"uncordon": `node/node-1 -p 'spec: {unschedulable: null}'`,
}

func refuseUnknownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if arguments, isKubectls := patchesForVerbs[args[0]]; isKubectls {
		return fmt.Errorf("unknown command %q; a patch does that, as in: %s apply %s", args[0], root.CommandPath(), arguments)
	}
	suggestion := ""
	if near := root.SuggestionsFor(args[0]); len(near) > 0 {
		suggestion = fmt.Sprintf(" (did you mean %q?)", near[0])
	}
	return fmt.Errorf("unknown command %q%s; see %s --help", args[0], suggestion, root.CommandPath())
}

// explainFlagError rewords pflag's errors, with a remedy.
func explainFlagError(cmd *cobra.Command, err error) error {
	if !cmd.HasParent() && cmd.Flags().NArg() > 0 {
		return refuseUnknownCommand(cmd, cmd.Flags().Args())
	}
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		name, cause := bad.GetFlag().Name, bad.Unwrap()
		if _, isBool := errors.AsType[*strconv.NumError](cause); isBool {
			cause = errors.New("write true or false")
		}
		if _, quotesValue := errors.AsType[*problem.Error](cause); quotesValue {
			return fmt.Errorf("--%s: %w", name, cause)
		}
		return fmt.Errorf("bad --%s %q: %w", name, bad.GetValue(), cause)
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if unknown.GetSpecifiedShortnames() != "" {
			// pflag would repeat the rest of the argument, which may be a patch for a Secret.
			err = fmt.Errorf("unknown flag: -%s", unknown.GetSpecifiedName())
		} else {
			err = fmt.Errorf("%w%s", err, suggestFlag(cmd, unknown.GetSpecifiedName()))
		}
	}
	return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
}

func suggestFlag(cmd *cobra.Command, typed string) string {
	var elsewhere, names []string
	for _, other := range cmd.Root().Commands() {
		if flag := other.Flags().Lookup(typed); flag != nil {
			elsewhere = append(elsewhere, other.Name())
		}
	}
	if len(elsewhere) > 0 {
		return " (it belongs to " + strings.Join(elsewhere, ", ") + ")"
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
	if i := slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(name, "--"+typed) }); i >= 0 {
		return fmt.Sprintf(" (did you mean %q?)", names[i])
	}
	return problem.DidYouMean("--"+typed, names)
}

// checkDetachedValues refuses --wait false and --dry-run client, whose second word would be taken for a target.
func checkDetachedValues(flags *pflag.FlagSet, args []string) error {
	for i, arg := range args[:max(len(args)-1, 0)] {
		name, isLong := strings.CutPrefix(arg, "--")
		flag, values := flags.Lookup(name), []string{"true", "false"}
		if name == "dry-run" {
			values = dryRunModes()
		}
		if isLong && flag != nil && flag.NoOptDefVal != "" && slices.Contains(values, args[i+1]) {
			return fmt.Errorf("%s takes its value after an equals sign: write %[1]s=%s", arg, args[i+1])
		}
	}
	return nil
}

// checkPatchFile refuses kubectl's -f MANIFEST --patch-file PATCH. With a target among the arguments, -f cannot be meant as one.
func checkPatchFile(flags *pflag.FlagSet, targets []string) error {
	if flags.Changed("filename") && flags.Changed("patch-file") && len(targets) == 0 {
		return command.FileIsNoTarget("--patch-file")
	}
	return nil
}

// formatAskedFor finds -o in a command line that cannot be parsed as a whole.
func formatAskedFor(args []string) report.Format {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	text := flags.StringP("output", "o", "", "")
	// Otherwise an h would end the parsing, and a patch's letters pass for flags.
	flags.BoolP("help", "h", false, "")
	flags.StringP("patch", "p", "", "")
	_ = flags.Parse(args)
	format, _ := parseFormat(*text)
	return format
}
