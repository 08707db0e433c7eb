package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/problem"
)

const (
	// shownCommands is how many revert commands a run prints.
	shownCommands = 10
	// With more objects than this, a revert command names only their types.
	namedObjects = 20
)

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// CommandLine is how the user called kpatch.
type CommandLine struct {
	Program string
	// Args follow the program. They are nil if they hold a credential.
	Args []string
	// Context is the value of --context, and Connection the other flags that lead to the cluster, without the namespace and credentials.
	Context    string
	Connection []string
}

// nextSteps prints the commands that the user may want to run next.
type nextSteps struct{ *printer }

// printRerun gives the command that finishes a run which a signal or a cluster has cut short between its batches.
func (n nextSteps) printRerun(outcome fleet.Outcome) {
	lostCluster := slices.ContainsFunc(outcome.Results, func(result *fleet.Result) bool { return problem.ClassOf(result.Err) == problem.Cluster })
	if !lostCluster && !outcome.Class().IsSignal() {
		return
	}
	command := n.command(n.CommandLine.Args)
	if n.CommandLine.Args == nil || slices.ContainsFunc(outcome.Results, func(result *fleet.Result) bool { return result.Inline && result.IsSecret() }) {
		command = "run the same command again"
	}
	n.printLevelled("note", "to finish: "+n.Secrets.Redact(command))
}

// printUndo gives the commands that take back what the run wrote, where the user could not easily tell them:
// for a patch with no file, and in a run that a signal or a failed rollback has stopped.
func (n nextSteps) printUndo(results []*fleet.Result, stopped bool) {
	offered := where(results, func(result *fleet.Result) bool { return result.Revertible && (stopped || result.Inline) })
	commands := n.revertCommands(offered)
	if more := len(commands) - shownCommands; more > 0 {
		commands = append(commands[:shownCommands], fmt.Sprintf("and %d more like these; -o json names each patch and object", more))
	}
	if len(commands) == 0 {
		return
	}
	heading, separator := "to undo:", " "
	if slices.ContainsFunc(offered, func(result *fleet.Result) bool { return result.Edited }) {
		heading = "to undo all of the patch, or with --to-previous only this edit:"
	}
	if len(commands) > 1 {
		separator = "\n"
	}
	n.printLevelled("note", heading+separator+strings.Join(commands, "\n"))
}

// revertCommands returns a command for each patch and namespace. Contexts that need the same one share it.
func (n nextSteps) revertCommands(results []*fleet.Result) []string {
	patches := groupBy(results, func(result *fleet.Result) string {
		return result.Context + "\n" + result.Namespace + "\n" + result.FieldManager
	})
	var commands []string
	for _, same := range groupBy(patches, func(patch []*fleet.Result) string { return strings.Join(revertArgs(patch), "\n") }) {
		args := revertArgs(same[0])
		contexts := slices.Compact(mapped(same, func(patch []*fleet.Result) string { return cmp.Or(patch[0].Context, n.CommandLine.Context) }))
		switch {
		case len(contexts) > 1:
			args = append(args, "--contexts", strings.Join(contexts, ","))
		case contexts[0] != "":
			args = append(args, "--context", contexts[0])
		}
		commands = append(commands, n.command(append(args, n.CommandLine.Connection...)))
	}
	return commands
}

// revertArgs takes the results of one patch in one namespace.
func revertArgs(results []*fleet.Result) []string {
	args, first := mapped(results, (*fleet.Result).String), results[0]
	if len(args) > namedObjects {
		types := mapped(results, func(result *fleet.Result) string { return strings.ToLower(result.GroupKind().String()) })
		args = []string{strings.Join(slices.Compact(slices.Sorted(slices.Values(types))), ",")}
	}
	if first.Namespace != "" {
		args = append(args, "-n", first.Namespace)
	}
	if first.PinScope != nil {
		args = scopeArgs(first)
	}
	flag := "--name"
	if first.Patch == first.FieldManager {
		flag = "--field-manager"
	}
	return slices.Concat([]string{"revert"}, args, []string{flag, first.Patch})
}

// scopeArgs chooses all that a selector's pin reaches, also the objects that come after this run.
func scopeArgs(result *fleet.Result) []string {
	scope := result.PinScope
	args := []string{strings.TrimSuffix(strings.ToLower(result.GroupKind().String())+"/"+scope.Name, "/")}
	if scope.Selector != "" {
		args = append(args, "-l", scope.Selector)
	}
	if scope.Namespace != "" {
		return append(args, "-n", scope.Namespace)
	}
	if scope.Namespaced || scope.NamespaceSelector != "" {
		args = append(args, "--namespace-selector="+scope.NamespaceSelector)
	}
	return args
}

// command spells a command line so that a POSIX shell reads the same words.
func (n nextSteps) command(args []string) string {
	quoted := mapped(args, func(word string) string {
		if plainWord.MatchString(word) {
			return word
		}
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	})
	return escape(cmp.Or(n.CommandLine.Program, "kpatch") + " " + strings.Join(quoted, " "))
}
