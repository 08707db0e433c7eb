// Package run holds the former names of what is now in package fleet, until nothing uses them.
package run

import "kpatch.io/kpatch/internal/fleet"

type (
	Action         = fleet.Action
	Awaited        = fleet.Awaited
	Batch          = fleet.Batch
	Change         = fleet.Change
	Conflict       = fleet.Conflict
	ContextOutcome = fleet.ContextOutcome
	Drift          = fleet.Drift
	DryRun         = fleet.DryRun
	Observer       = fleet.Observer
	Outcome        = fleet.Outcome
	PatchedField   = fleet.PatchedField
	Result         = fleet.Result
	Standing       = fleet.Standing
	Warning        = fleet.Warning
	Connection     = fleet.Connection
	Env            = fleet.Env
	Request        = fleet.Request
	Check          = fleet.Check
)

const (
	ClientDryRun = fleet.ClientDryRun
	ServerDryRun = fleet.ServerDryRun
	NoDryRun     = fleet.NoDryRun
	Drifted      = fleet.Drifted
	Errored      = fleet.Errored
	InPlace      = fleet.InPlace
	NotApplied   = fleet.NotApplied
	Orphaned     = fleet.Orphaned
	RecordLost   = fleet.RecordLost
	Patched      = fleet.Patched
	Replaced     = fleet.Replaced
	Reverted     = fleet.Reverted
	RolledBack   = fleet.RolledBack
	Skipped      = fleet.Skipped
	Unchanged    = fleet.Unchanged
)

var (
	Apply  = fleet.Apply
	Revert = fleet.Revert
	Render = fleet.Render
)
