package run

import "context"

func Apply(ctx context.Context, env Env, request Request) Outcome  { return Outcome{} }
func Diff(ctx context.Context, env Env, request Request) Outcome   { return Outcome{} }
func Revert(ctx context.Context, env Env, request Request) Outcome { return Outcome{} }
func Wait(ctx context.Context, env Env, request Request) Outcome   { return Outcome{} }
func Status(ctx context.Context, env Env, request Request) Outcome { return Outcome{} }
