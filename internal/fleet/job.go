package fleet

import (
	"context"
	"errors"

	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// A job is a command line with its input read. It is the same for every cluster, and is passed by value.
type job struct {
	Env
	Request
	// queries is empty for a command that has neither files nor targets.
	queries   []*find.Query
	deadlines deadlines
}

// readJob reads the input, and pairs it with the targets. It needs no cluster. With an error, the job serves only to refuse.
func readJob(ctx context.Context, env Env, request Request) (job, error) {
	j := job{Env: env, Request: request}
	if err := request.Check(); err != nil {
		return j, err
	}
	patches, readErr := []*manifest.Patch{{}}, error(nil)
	if request.hasPatches() {
		patches, readErr = readPatches(ctx, env, request)
	}
	j.deadlines = newDeadlines(env.Began, request.Flags, patches)
	if len(patches) == 0 || !request.hasPatches() && len(request.Targets) == 0 {
		return j, readErr
	}
	queries, err := find.Queries(patches, request.Selection)
	j.queries = queries
	return j, errors.Join(readErr, err)
}

// readPatchJob is readJob for a command that has nothing to do without a patch.
func readPatchJob(ctx context.Context, env Env, request Request) (job, error) {
	if !request.hasPatches() {
		return job{}, problem.New(problem.Invalid, "no patch is given; pass -f FILE, -f - for stdin, or a target with -p PATCH")
	}
	j, err := readClusterJob(ctx, env, request)
	if err = j.checkKubectlForm(err); err != nil {
		return j, err
	}
	return j, j.checkPruning()
}

// readClusterJob is readJob for a command whose patches go to a cluster, which knows how each kind takes a status.
func readClusterJob(ctx context.Context, env Env, request Request) (job, error) {
	request.Input.AsksAboutStatus = request.DryRun != ClientDryRun
	return readJob(ctx, env, request)
}

// readPatches lets a signal end a read that would block, such as that of a terminal or a pipe.
func readPatches(ctx context.Context, env Env, request Request) ([]*manifest.Patch, error) {
	request.Input.Fragments = len(request.Targets) > 0
	var patches []*manifest.Patch
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		patches, err = manifest.Read(request.Input)
	}()
	select {
	case <-done:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for _, patch := range patches {
		for _, warning := range patch.Warnings {
			env.Observer.Warn(Warning{At: warning.At, Text: warning.Text})
		}
	}
	return patches, err
}

// refuse is the outcome of a job whose input is bad. The patches that could be read are reported as skipped.
func (j job) refuse(ctx context.Context, err error) Outcome {
	c := newClusterRun(j, "", 0)
	c.abandon(j, err)
	return clusterRuns{c}.outcome(ctx, eachStep(asWritten))
}

// settingsOf returns what holds for a patch: its annotations, overruled by the flags.
func (j job) settingsOf(patch *manifest.Patch) manifest.Settings { return j.Flags.Over(patch.Settings) }
