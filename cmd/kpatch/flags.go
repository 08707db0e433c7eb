package main

import (
	"github.com/spf13/pflag"

	"kpatch.io/kpatch/internal/command"
	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/patch/values"
)

// A flagDefinition adds some flags, in the order that help shows them.
type flagDefinition func(*pflag.FlagSet)

// inputFlags defines the flags that fill in a command's Input.
type inputFlags struct{ *command.Input }

func (f inputFlags) targets(flags *pflag.FlagSet) {
	flags.VarP(value{"stringArray", f.addFile}, "filename", "f", "Read a `FILE`, a folder, or - for stdin (repeatable)")
	flags.BoolVarP(&f.Patches.Recursive, "recursive", "R", false, "Read the folders inside a folder too")
	flags.VarP(checked(&f.Selector, checkSelector), "selector", "l", "Take the objects that match a label `SELECTOR`")
	flags.BoolVar(&f.All, "all", false, "Take every object of the kind")
	flags.BoolVarP(&f.AllNamespaces, "all-namespaces", "A", false, "Look in every namespace")
	flags.Var(parsed(&f.NamespaceSelector, parseNamespaceSelector), "namespace-selector", "Look in the namespaces that match a label `SELECTOR`; empty means all")
	flags.Var(checked(&f.FieldSelector, checkFieldSelector), "field-selector", "Take the objects that match a field `SELECTOR`, as in kubectl")
	optionalBool(flags, &f.IgnoreNotFound, "ignore-not-found", "Skip a target, kind or selector that finds nothing")
}

func (f inputFlags) patchText(flags *pflag.FlagSet) {
	flags.StringArrayVarP(&f.Patches.Inline, "patch", "p", nil, "The `PATCH` itself, in YAML or JSON (repeatable)")
	flags.Var(value{"stringArray", f.addFile}, "patch-file", "Read the patch from a `FILE`, as kubectl patch spells it")
	flags.Var(parsed(&f.Patches.Type, manifest.ParseType), "type", "Read patches as kubectl patch does. `TYPE` is strategic, merge or json")
	flags.Var(parsed(&f.Patches.Subresource, manifest.ParseSubresource), "subresource", "Patch a `SUBRESOURCE`: status, scale or resize")
	f.values(flags)
}

func (f inputFlags) values(flags *pflag.FlagSet) {
	// The text is checked later, since pflag would repeat a bad one, which may be a password.
	assign := func(isString bool) value {
		return value{"stringArray", func(text string) error {
			f.Values.Assignments = append(f.Values.Assignments, values.Assignment{Text: text, IsString: isString})
			return nil
		}}
	}
	flags.StringArrayVar(&f.Values.Files, "values", nil, "Read the values for $value from a `FILE`, in whose path {context} is the context (repeatable; later wins)")
	flags.Var(assign(false), "set", "Give one value as `NAME=VALUE`, over any file. 3, 0.5 and true are typed; 1.10, 007 and all else are text (repeatable)")
	flags.Var(assign(true), "set-string", "The same as --set `NAME=VALUE`, but always text")
}

func (f inputFlags) identity(flags *pflag.FlagSet) {
	flags.Var(checked(&f.Flags.Name, manifest.CheckName), "name", "The `NAME` that identifies the patch (default: its file's path, or the fields that it sets)")
	flags.Var(checked(&f.Flags.FieldManager, manifest.CheckFieldManager), "field-manager", "Use this `MANAGER`, and identify the patch by it")
}

func (f inputFlags) addFile(path string) error {
	f.Patches.Files = append(f.Patches.Files, path)
	return nil
}

func (f inputFlags) force(flags *pflag.FlagSet) {
	optionalBool(flags, &f.Flags.Force, "force-conflicts", "Take, or remove, fields that others own (also --force)")
	optionalBool(flags, &f.Flags.Force, "force", "")
	flags.Lookup("force").Hidden = true
}

func (f inputFlags) restart(flags *pflag.FlagSet) {
	optionalBool(flags, &f.Flags.Restart, "restart",
		"Roll the workloads that read a changed key of a ConfigMap or Secret; --restart=false says that they reload by themselves")
}

func (f inputFlags) wait(flags *pflag.FlagSet) {
	optionalBool(flags, &f.Flags.Wait, "wait", "Wait until ready; --wait=false ends after the write (default true)")
}

func (f inputFlags) timeout(flags *pflag.FlagSet) {
	flags.Var(parsed(&f.Flags.Timeout, parseTimeout), "timeout", "Give up this `DURATION` after the start, or after that of each batch; 0 looks once (default 10m)")
}

func takeOverFlag(into *bool) flagDefinition {
	return func(flags *pflag.FlagSet) {
		flags.BoolVar(into, "take-over", false, "Act against another patch: a later one, another repository's or set's, or a member whose file was not read")
	}
}

func dryRunFlag(into *fleet.DryRun) flagDefinition {
	return func(flags *pflag.FlagSet) {
		flags.Var(parsed(into, parseDryRun), "dry-run", "Write nothing. `MODE` is server, client (needs no cluster) or none")
		flags.Lookup("dry-run").NoOptDefVal = string(fleet.ServerDryRun)
	}
}

func waitForTargetFlag(into *bool) flagDefinition {
	return func(flags *pflag.FlagSet) {
		flags.BoolVar(into, "wait-for-target", false, "First wait for a missing target, or its CRD, to appear")
	}
}
