package main

import (
	"strconv"

	"github.com/spf13/pflag"

	"kpatch.io/kpatch/internal/command/report"
	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/fleet/patchset"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/patch/manifest"
)

// addGroup adds flags that help shows under one heading, in the order of their definition.
func (r *runner) addGroup(group string, definitions ...func(*pflag.FlagSet)) {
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
	flags.VisitAll(func(flag *pflag.Flag) { r.addValueCompletion(flag) })
}

func (r *runner) targetFlags(flags *pflag.FlagSet) {
	flags.VarP(value{"stringArray", r.addFile}, "filename", "f", "Read a `FILE`, a folder, or - for stdin (repeatable)")
	flags.BoolVarP(&r.request.Input.Recursive, "recursive", "R", false, "Read the folders inside a folder too")
	flags.VarP(checked(&r.request.Selector, checkSelector), "selector", "l", "Take the objects that match a label `SELECTOR`")
	flags.BoolVar(&r.request.All, "all", false, "Take every object of the kind")
	flags.BoolVarP(&r.request.AllNamespaces, "all-namespaces", "A", false, "Look in every namespace")
	flags.Var(parsed(&r.request.NamespaceSelector, parseNamespaceSelector), "namespace-selector", "Look in the namespaces that match a label `SELECTOR`; empty means all")
	flags.Var(checked(&r.request.FieldSelector, checkFieldSelector), "field-selector", "Take the objects that match a field `SELECTOR`, as in kubectl")
	optionalBool(flags, &r.request.IgnoreNotFound, "ignore-not-found", "Skip a target, kind or selector that finds nothing")
}

func (r *runner) patchFlags(flags *pflag.FlagSet) {
	r.patchTextFlags(flags)
	r.identityFlags(flags)
}

func (r *runner) patchTextFlags(flags *pflag.FlagSet) {
	flags.StringArrayVarP(&r.request.Input.Inline, "patch", "p", nil, "The `PATCH` itself, in YAML or JSON (repeatable)")
	flags.Var(value{"stringArray", r.addFile}, "patch-file", "Read the patch from a `FILE`, as kubectl patch spells it")
	flags.Var(parsed(&r.request.Input.Type, manifest.ParseType), "type", "Read patches as kubectl patch does. `TYPE` is strategic, merge or json")
	flags.Var(parsed(&r.request.Input.Subresource, manifest.ParseSubresource), "subresource", "Patch a `SUBRESOURCE`: status, scale or resize")
}

func (r *runner) identityFlags(flags *pflag.FlagSet) {
	settings := &r.request.Flags
	flags.Var(checked(&settings.Name, manifest.CheckName), "name", "The `NAME` that identifies the patch (default: its file's path, or the fields that it sets)")
	flags.Var(checked(&settings.FieldManager, manifest.CheckFieldManager), "field-manager", "Use this `MANAGER`, and identify the patch by it")
}

func (r *runner) addFile(path string) error {
	r.request.Input.Files = append(r.request.Input.Files, path)
	return nil
}

func (r *runner) forceFlag(flags *pflag.FlagSet) {
	optionalBool(flags, &r.request.Flags.Force, "force-conflicts", "Take, or remove, fields that others own (also --force)")
	optionalBool(flags, &r.request.Flags.Force, "force", "")
	flags.Lookup("force").Hidden = true
}

func (r *runner) takeOverFlag(flags *pflag.FlagSet) {
	flags.BoolVar(&r.request.TakeOver, "take-over", false, "Act against another patch: a later one, another repository's or set's, or a member whose file was not read")
}

func (r *runner) planFlags(flags *pflag.FlagSet) {
	optionalBool(flags, &r.request.Flags.ReplaceUnready, "replace-unready",
		"Replace a Job that has failed, or that has this patch and has not completed; delete a pod that blocks a StatefulSet's rollout")
	r.restartFlag(flags)
	optionalBool(flags, &r.request.Flags.NoUndo, "no-undo", "Record only paths, not the earlier values that revert restores")
}

func (r *runner) restartFlag(flags *pflag.FlagSet) {
	optionalBool(flags, &r.request.Flags.Restart, "restart",
		"Roll the workloads that read a changed key of a ConfigMap or Secret; --restart=false says that they reload by themselves")
}

func (r *runner) patchSetFlag(usage string) func(*pflag.FlagSet) {
	return func(flags *pflag.FlagSet) {
		flags.Var(checked(&r.request.PatchSet, patchset.CheckName), "patch-set", usage)
	}
}

// memberFlags say what the records of a run's patches hold beside their fields.
func (r *runner) memberFlags(flags *pflag.FlagSet) {
	flags.Var(checked(&r.request.Flags.Reason, manifest.CheckReason), "reason", "Keep this `TEXT` with the patch, for status to show")
	r.patchSetFlag("Make the patches members of the set of this `NAME`")(flags)
	flags.BoolVar(&r.request.Prune, "prune", false, "Revert the members of the set that the input no longer gives")
}

func (r *runner) rollbackFlag(flags *pflag.FlagSet) {
	flags.BoolVar(&r.request.RollbackOnFailure, "rollback-on-failure", false, "Undo this run after an error, a failure, a timeout or a signal")
}

func (r *runner) batchFlag(flags *pflag.FlagSet) {
	flags.Var(parsed(&r.request.Batches, fleet.ParseBatchSizes), "batch", "Write in batches of these `SIZES`, such as 1,10%,50%. Each waits for those before it, and the last size repeats")
}

func (r *runner) dryRunFlag(flags *pflag.FlagSet) {
	flags.Var(parsed(&r.request.DryRun, parseDryRun), "dry-run", "Write nothing. `MODE` is server, client (needs no cluster) or none")
	flags.Lookup("dry-run").NoOptDefVal = string(fleet.ServerDryRun)
}

func (r *runner) waitFlag(flags *pflag.FlagSet) {
	optionalBool(flags, &r.request.Flags.Wait, "wait", "Wait until ready; --wait=false ends after the write (default true)")
}

func (r *runner) timeoutFlag(flags *pflag.FlagSet) {
	flags.Var(parsed(&r.request.Flags.Timeout, parseTimeout), "timeout", "Give up this `DURATION` after the start, or after that of each batch; 0 looks once (default 10m)")
}

func (r *runner) waitForTargetFlag(flags *pflag.FlagSet) {
	flags.BoolVar(&r.request.WaitForTarget, "wait-for-target", false, "First wait for a missing target, or its CRD, to appear")
}

func (r *runner) verdictFlags(flags *pflag.FlagSet) {
	forms, onlyWaits := "condition=TYPE[=VALUE], jsonpath={.path}[=VALUE], cel=EXPRESSION or endpoints", r.cmd.Name() == "wait"
	if onlyWaits {
		forms = "create, delete, " + forms
	}
	flags.Var(predicates(&r.request.Flags.For, onlyWaits), "for", "Wait for a `CONDITION`: "+forms+" (repeatable: all must hold)")
	flags.Var(predicates(&r.request.Flags.FailOn, false), "fail-on", "Fail when a `CONDITION` holds (repeatable)")
	flags.Var(parsed(&r.request.Flags.StableFor, parseStableFor), "stable-for",
		"Pass only when containers have stayed up for this `DURATION`; 0 turns that off (default $"+stableForVariable+", or 10s and until liveness probes have answered)")
	flags.BoolVar(&r.request.WaitForOldPods, "wait-for-old-pods", false, "Also wait until a workload's terminating pods are gone")
	flags.Var(parsed(&r.request.Grace, parseGrace), "grace", "Fail after this `DURATION` of a crash loop, a missing image or missing configuration (default 60s)")
	flags.BoolVar(&r.request.FailFast, "fail-fast", true, "Let pods fail a wait early, and one failure stop the other waits")
	flags.BoolVar(&r.request.Strict, "strict", false, "Fail on an object that is held or unverified")
	flags.StringArrayVar(&r.ruleFiles, "rules", nil, "Read readiness rules in CEL from a `FILE` (repeatable)")
	r.verifyFlag(flags)
}

// addCommonFlags ends the flags of every command that runs.
func (r *runner) addCommonFlags(layout report.Layout) {
	r.output.Layout = layout
	r.addGroup("Output", func(flags *pflag.FlagSet) {
		flags.VarP(parsed(&r.output.Format, parseFormat), "output", "o", "Print the results in a `FORMAT`: json, yaml or name")
		flags.BoolVarP(&r.output.Quiet, "quiet", "q", false, "Print only errors, and what -o asks for")
		flags.BoolVar(&r.showSecrets, "show-secrets", false, "Do not mask the values of Secrets")
	})
	r.addGroup(connectionGroup, func(flags *pflag.FlagSet) {
		flags.StringArrayVar(&r.contexts, "contexts", nil, "Run in these `CONTEXTS` side by side: names or globs, with commas. Each repeat of the flag is a later stage")
		flags.Var(parsed(&r.concurrency, parseConcurrency), "concurrency", "Work on `N` objects at once in each cluster (default "+strconv.Itoa(cluster.DefaultConcurrency)+")")
	})
}
