package fleet

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/render"
)

// Render patches the manifests on stdin. It needs no cluster. Its results are only those that have an error or a note.
func Render(ctx context.Context, env Env, request Request) Outcome {
	switch {
	case slices.Contains(request.Input.Files, "-"):
		return Outcome{Err: problem.New(problem.Invalid, "render reads the manifests from stdin, so -f - cannot read patches there; give them with -f FILE or -p PATCH")}
	case !request.hasPatches():
		return Outcome{Err: problem.New(problem.Invalid, "no patch is given; pass -f FILE, or a target with -p PATCH")}
	}
	// Reading a pipe cannot be cancelled, so a signal leaves the work behind.
	done := make(chan Outcome, 1)
	go func() { done <- renderStream(ctx, env, request) }()
	select {
	case outcome := <-done:
		return outcome
	case <-ctx.Done():
		return Outcome{Err: context.Cause(ctx)}
	}
}

func renderStream(ctx context.Context, env Env, request Request) Outcome {
	request.Input.ForStream = true
	var j job
	var stream *render.Stream
	var patchErr, streamErr error
	sideBySide([]func(){
		func() { j, patchErr = readJob(ctx, env, request) },
		func() { stream, streamErr = render.Read(request.Input.Stdin) },
	}, func(read func()) { read() })
	if err := errors.Join(patchErr, streamErr); err != nil {
		return Outcome{Err: err}
	}

	matches := find.Among(stream.Objects(), j.queries)
	count := 0
	for _, m := range matches {
		count += len(m.Objects)
	}
	if err := find.CheckCount(count); err != nil {
		return Outcome{Err: err}
	}
	outcome := Outcome{Results: unmatched(env, matches)}
	steps := stepsOf(matches)
	outcome.Rendered = stream.Render(steps, env.Secrets)
	for _, step := range steps {
		ref := object.RefOf(step.Object)
		for _, text := range step.Warnings {
			env.Observer.Warn(Warning{Ref: ref, Text: text})
		}
		if step.Err != nil || len(step.Notes) > 0 {
			outcome.Results = append(outcome.Results, &Result{Ref: ref, At: step.Patch.At, Notes: step.Notes, Err: step.Err})
		}
	}
	return outcome
}

// unmatched returns a result for each query that has an error, or is skipped.
func unmatched(env Env, matches []find.Match) []*Result {
	var results []*Result
	for _, m := range matches {
		if caveat := m.Caveat(); caveat != "" {
			env.Observer.Warn(Warning{Ref: m.Ref, Text: caveat})
		}
		switch {
		case m.IsSkipped():
			results = append(results, &Result{Ref: m.Label(), Notes: []string{"skipped: " + m.Absence()}})
		case m.Err != nil:
			results = append(results, &Result{Ref: m.Label(), At: m.Query.Patch.At, Err: m.Err})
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
