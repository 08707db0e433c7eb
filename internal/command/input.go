// Package command has one file for each command of kpatch: its options, what it refuses, and the order of its steps.
// Package fleet takes those steps in the clusters, and package report prints the outcome.
package command

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/patch/values"
	"kpatch.io/kpatch/internal/problem"
)

// Input is what every command takes: its patches, its targets, and the flags that win over a patch's annotations.
type Input struct {
	Patches manifest.Input
	find.Selection
	Flags  manifest.Settings
	Values values.Sources
	// Kubeconfig returns the context of a run with no --contexts, which may be unknown, and all the contexts that there are.
	Kubeconfig func() (current string, all []string)
	needs      manifest.Needs
}

func (in Input) hasPatches() bool { return len(in.Patches.Files)+len(in.Patches.Inline) > 0 }

// namesPatch reports whether a flag says which patch is meant.
func (in Input) namesPatch() bool { return in.Flags.Name != "" || in.Flags.FieldManager != "" }

// narrows reports whether the command line chooses among objects.
func (in Input) narrows() bool {
	return len(in.Targets) > 0 || in.Selector != "" || in.FieldSelector != "" || in.NamespaceSelector != nil
}

// read reads the patches, and pairs them with the targets. It needs no cluster. With an error, the job serves only to refuse.
func (in Input) read(ctx context.Context, env fleet.Env) (job fleet.Job, err error) {
	job = fleet.Job{Selection: in.Selection, Flags: in.Flags, HasInput: in.hasPatches(), Whole: in.Patches.Whole}
	if err := in.Check(); err != nil {
		return job, err
	}
	switch {
	case job.HasInput:
		versions, readErr := in.readPatches(ctx, env)
		err = errors.Join(readErr, job.SetInput(env.Stages, versions))
	case len(in.Targets) > 0:
		err = job.SetInput(nil, [][]*manifest.Patch{{{}}})
	}
	return job, err
}

// readPatches returns the patches as they are in each of the run's contexts.
// It lets a signal end a read that would block, such as that of a terminal or a pipe.
func (in Input) readPatches(ctx context.Context, env fleet.Env) ([][]*manifest.Patch, error) {
	in.Patches.Fragments = len(in.Targets) > 0
	binding := in.binding(env)
	var versions [][]*manifest.Patch
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		versions, err = manifest.ReadFor(in.Patches, binding)
	}()
	select {
	case <-done:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return versions, err
}

// binding takes the contexts of --contexts, or else the one that the kubeconfig chooses.
func (in Input) binding(env fleet.Env) manifest.Binding {
	b := manifest.Binding{Values: in.Values, Contexts: slices.Concat(env.Stages...), Needs: in.needs, Secrets: env.Secrets}
	b.Warn = func(warning manifest.Warning) { env.Observer.Warn(fleet.Warning{At: warning.At, Text: warning.Text}) }
	var current string
	if in.Kubeconfig != nil {
		current, b.Known = in.Kubeconfig()
	}
	if len(b.Contexts) == 0 {
		b.Contexts = []string{current}
	}
	// What is wrong with the targets comes up again when they are paired with the patches.
	targets, _ := find.Queries([]*manifest.Patch{{}}, in.Selection)
	for _, q := range targets {
		if ref := find.Offline(q).Ref; ref.APIVersion != "" {
			b.Kinds = append(b.Kinds, schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind))
		}
	}
	return b
}

// invalid is the outcome of a command line that cannot be run.
func invalid(message string) fleet.Outcome {
	return fleet.Outcome{Err: problem.New(problem.Invalid, "%s", message)}
}

// isRequired leaves optional targets out of --wait-for-target, since the others would have no time left once their wait had run out.
func isRequired(m find.Match) bool { return !m.Query.Optional }

// noPatchFound is what revert and status say when they have found nothing. what is their wording for a single patch.
func noPatchFound(job fleet.Job, what string) string {
	switch {
	case job.PatchSet != "" && !job.HasInput:
		what = "the patch set " + job.PatchSet + " has no members, or was applied with another -n"
	case job.AllPatches:
		what = "no object that matches carries a patch"
	}
	return what + "; kpatch status -A lists those that are live"
}
