package command

import (
	"context"

	"kpatch.io/kpatch/internal/fleet"
)

// DiffOptions are those of the apply whose changes are to be shown.
type DiffOptions struct{ Apply ApplyOptions }

// Diff plans as Apply does, and returns the objects before and after.
func Diff(ctx context.Context, env fleet.Env, o DiffOptions) fleet.Outcome {
	o.Apply.DryRun = fleet.ServerDryRun
	job, err := o.Apply.readJob(ctx, env)
	if err != nil {
		return fleet.Refuse(ctx, env, job, err)
	}
	return o.Apply.plan(ctx, fleet.ConnectToDiff(env, job)).Diff(ctx)
}
