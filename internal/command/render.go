package command

import (
	"context"
	"errors"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/render"
)

// RenderOptions are the arguments and flags of render.
type RenderOptions struct{ Input }

// Render patches the manifests on stdin. It needs no cluster. Its results are only those that have an error or a note.
func Render(ctx context.Context, env fleet.Env, o RenderOptions) fleet.Outcome {
	switch {
	case slices.Contains(o.Patches.Files, "-"):
		return invalid("render reads the manifests from stdin, so -f - cannot read patches there; give them with -f FILE or -p PATCH")
	case !o.hasPatches():
		return invalid("no patch is given; pass -f FILE, or a target with -p PATCH")
	}
	// Reading a pipe cannot be cancelled, so a signal leaves the work behind.
	done := make(chan fleet.Outcome, 1)
	go func() { done <- renderStream(ctx, env, o) }()
	select {
	case outcome := <-done:
		return outcome
	case <-ctx.Done():
		return fleet.Outcome{Err: context.Cause(ctx)}
	}
}

func renderStream(ctx context.Context, env fleet.Env, o RenderOptions) fleet.Outcome {
	o.Patches.ForStream = true
	var stream *render.Stream
	var streamErr error
	var reading sync.WaitGroup
	reading.Go(func() { stream, streamErr = render.Read(o.Patches.Stdin) })
	job, patchErr := o.read(ctx, env)
	reading.Wait()
	if err := errors.Join(patchErr, streamErr); err != nil {
		return fleet.Outcome{Err: err}
	}

	matches := find.Among(stream.Objects(), job.In("").Queries)
	count := 0
	for _, m := range matches {
		count += len(m.Objects)
	}
	if err := find.CheckCount(count); err != nil {
		return fleet.Outcome{Err: err}
	}
	outcome := fleet.Outcome{Results: append(unmatched(env, matches), job.Skipped("")...)}
	steps := stepsOf(matches)
	outcome.Rendered = stream.Render(steps, env.Secrets)
	for _, step := range steps {
		ref := object.RefOf(step.Object)
		for _, text := range step.Warnings {
			env.Observer.Warn(fleet.Warning{Ref: ref, Text: text})
		}
		if step.Err != nil || len(step.Notes) > 0 {
			outcome.Results = append(outcome.Results, &fleet.Result{Ref: ref, At: step.Patch.At, Notes: step.Notes, Err: step.Patch.WithOrigins(step.Err)})
		}
	}
	return outcome
}

// unmatched returns a result for each query that has an error, or is skipped.
func unmatched(env fleet.Env, matches []find.Match) []*fleet.Result {
	var results []*fleet.Result
	for _, m := range matches {
		if caveat := m.Caveat(); caveat != "" {
			env.Observer.Warn(fleet.Warning{Ref: m.Ref, Text: caveat})
		}
		switch {
		case m.IsSkipped():
			results = append(results, &fleet.Result{Ref: m.Label(), Notes: []string{"skipped: " + m.Absence()}})
		case m.Err != nil:
			results = append(results, &fleet.Result{Ref: m.Label(), At: m.Query.Patch.At, Err: m.Err})
		}
	}
	return results
}

// stepsOf pairs each patch with each of its objects once, though the command line may name an object twice.
func stepsOf(matches []find.Match) []*render.Step {
	var steps []*render.Step
	last := map[*unstructured.Unstructured]*render.Step{}
	for _, m := range matches {
		for _, obj := range m.Objects {
			if last[obj] == nil || !last[obj].Patch.IsCopyOf(m.Query.Patch) {
				last[obj] = &render.Step{Patch: m.Query.Patch, Object: obj, Selected: m.Query.Lists()}
				steps = append(steps, last[obj])
			}
		}
	}
	return steps
}
