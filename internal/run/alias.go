// Package run holds the former names of what is now in packages command and fleet, until no test uses them.
package run

import (
	"context"

	"kpatch.io/kpatch/internal/command"
	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/patch/manifest"
)

type (
	Action     = fleet.Action
	Awaited    = fleet.Awaited
	Batch      = fleet.Batch
	Outcome    = fleet.Outcome
	Result     = fleet.Result
	Warning    = fleet.Warning
	Connection = fleet.Connection
	Env        = fleet.Env
)

const Unchanged = fleet.Unchanged

type Request struct {
	Input                manifest.Input
	Targets              []string
	Flags                manifest.Settings
	TakeOver, KeepValues bool
}

func (r Request) input() command.Input {
	in := command.Input{Patches: r.Input, Flags: r.Flags}
	in.Targets = r.Targets
	return in
}

func Apply(ctx context.Context, env Env, r Request) Outcome {
	return command.Apply(ctx, env, command.ApplyOptions{Input: r.input(), TakeOver: r.TakeOver})
}

func Revert(ctx context.Context, env Env, r Request) Outcome {
	return command.Revert(ctx, env, command.RevertOptions{Input: r.input(), TakeOver: r.TakeOver, KeepValues: r.KeepValues})
}

func Render(ctx context.Context, env Env, r Request) Outcome {
	return command.Render(ctx, env, command.RenderOptions{Input: r.input()})
}
