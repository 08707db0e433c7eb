package command

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/capture"
	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/patch/between"
)

// searchClusters captures the edits of a job's objects, in one cluster after the other. wants is as for fleet.Load.
func searchClusters(
	ctx context.Context, env fleet.Env, job fleet.Job, wants func(*unstructured.Unstructured) bool, editsOf func(fleet.Loaded) capture.Edits,
) (found []captured, outcome fleet.Outcome) {
	contexts := slices.Concat(env.Stages...)
	if len(contexts) == 0 {
		contexts = []string{""}
	}
	for _, name := range contexts {
		here := env
		here.Stages, here.Observer = nil, contextObserver{env.Observer, name}
		here.Connect = func(string) (fleet.Connection, error) { return env.Connect(name) }
		loaded, matches, err := fleet.Load(ctx, here, job, wants)
		if err != nil && name != "" {
			err = fmt.Errorf("%s: %w", name, err)
		}
		if err != nil {
			outcome.Err = errors.Join(outcome.Err, err)
			continue
		}
		for _, live := range loaded {
			found = append(found, captureLive(here, name, live, editsOf))
		}
		for _, result := range unmatched(here, matches) {
			result.Context, outcome.Results = name, append(outcome.Results, result)
		}
	}
	return found, outcome
}

// A contextObserver names a context in each warning.
type contextObserver struct {
	fleet.Observer
	context string
}

func (o contextObserver) Warn(warning fleet.Warning) {
	warning.Context = o.context
	o.Observer.Warn(warning)
}

// captureLive makes the patch for one object of a cluster. One that was only listed, and cannot be captured, does not stop the others.
func captureLive(env fleet.Env, context string, live fleet.Loaded, editsOf func(fleet.Loaded) capture.Edits) captured {
	c := captured{Ref: live.Ref, context: context, err: live.Err}
	if c.err == nil {
		edits := editsOf(live)
		c = capturePatch(env, context, between.Input{
			Ref: live.Ref, Schema: live.Schema, Before: edits.Before, After: edits.After, Unknown: edits.Unknown, Live: live.Content, IsDone: true,
			Credentials: live.NamedCredentials(),
		})
		c.notes = append(c.notes, editNotes(edits, c.Text != "" || !live.Query.Lists())...)
		if c.Text != "" && live.LastAppliedManifest() == nil {
			c.notes = append(c.notes, "a revert will leave these edits, since the object does not keep its earlier values")
		}
	}
	if c.err != nil && live.Query.Lists() {
		env.Observer.Warn(fleet.Warning{Ref: live.Ref, Text: "left out: " + c.err.Error()})
		c.err = nil
	}
	return c
}
