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

// printRerun gives the command that finishes a run which a signal or a cluster has cut short between its batches.
func (r *Reporter) printRerun(outcome fleet.Outcome) {
	lostCluster := slices.ContainsFunc(outcome.Results, func(result *fleet.Result) bool { return problem.ClassOf(result.Err) == problem.Cluster })
	if r.Quiet || r.rolledBack || !r.stoppedPartWay(outcome) || !lostCluster && !outcome.Class().IsSignal() {
		return
	}
	command := r.command(r.CommandLine.Args)
	if r.CommandLine.Args == nil || slices.ContainsFunc(outcome.Results, func(result *fleet.Result) bool { return result.Inline && result.IsSecret() }) {
		command = "run the same command again"
	}
	r.printLevelled("note", "to finish: "+r.Secrets.Redact(command))
}

// printUndo gives the commands that take back what the run wrote, where the user could not easily tell them:
// for a patch with no file, after a signal, and where a rollback has failed.
func (r *Reporter) printUndo(outcome fleet.Outcome) {
	stopped := outcome.Class().IsSignal() || r.rolledBack
	offered := slices.DeleteFunc(slices.Clone(outcome.Results), func(result *fleet.Result) bool {
		return !result.Revertible || !stopped && !result.Inline
	})
	commands := r.revertCommands(offered)
	if more := len(commands) - shownCommands; more > 0 {
		commands = append(commands[:shownCommands], fmt.Sprintf("and %d more like these; -o json names each patch and object", more))
	}
	if len(commands) == 0 || r.Quiet {
		return
	}
	heading, separator := "to undo:", " "
	if slices.ContainsFunc(offered, func(result *fleet.Result) bool { return result.Edited }) {
		heading = "to return to a patch's earlier version, apply that; to undo all of the patch:"
	}
	if len(commands) > 1 {
		separator = "\n"
	}
	r.printLevelled("note", heading+separator+strings.Join(commands, "\n"))
}

// revertCommands returns a command for each patch and namespace. Contexts that need the same one share it.
func (r *Reporter) revertCommands(results []*fleet.Result) []string {
	patches := groupBy(results, func(result *fleet.Result) string {
		return result.Context + "\n" + result.Namespace + "\n" + result.FieldManager
	})
	var commands []string
	for _, same := range groupBy(patches, func(patch []*fleet.Result) string { return strings.Join(revertArgs(patch), "\n") }) {
		args := revertArgs(same[0])
		contexts := slices.Compact(mapped(same, func(patch []*fleet.Result) string { return cmp.Or(patch[0].Context, r.CommandLine.Context) }))
		switch {
		case len(contexts) > 1:
			args = append(args, "--contexts", strings.Join(contexts, ","))
		case contexts[0] != "":
			args = append(args, "--context", contexts[0])
		}
		commands = append(commands, r.command(append(args, r.CommandLine.Connection...)))
	}
	return commands
}

// revertArgs takes the results of one patch in one namespace.
func revertArgs(results []*fleet.Result) []string {
	args, first := mapped(results, (*fleet.Result).String), results[0]
	if len(args) > namedObjects {
		types := mapped(args, func(target string) string {
			typeName, _, _ := strings.Cut(target, "/")
			return typeName
		})
		args = []string{strings.Join(slices.Compact(slices.Sorted(slices.Values(types))), ",")}
	}
	if first.Namespace != "" {
		args = append(args, "-n", first.Namespace)
	}
	flag := "--name"
	if first.Patch == first.FieldManager {
		flag = "--field-manager"
	}
	return slices.Concat([]string{"revert"}, args, []string{flag, first.Patch})
}

// command spells a command line so that a POSIX shell reads the same words.
func (r *Reporter) command(args []string) string {
	quoted := mapped(args, func(word string) string {
		if plainWord.MatchString(word) {
			return word
		}
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	})
	return escape(cmp.Or(r.CommandLine.Program, "kpatch") + " " + strings.Join(quoted, " "))
}
