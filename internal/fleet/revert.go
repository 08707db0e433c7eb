package fleet

import (
	"context"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/problem"
)

// Revert takes patches off their objects, and waits until those are ready.
func Revert(ctx context.Context, env Env, request Request) Outcome {
	j, err := readRevertJob(ctx, env, request)
	if err != nil {
		return j.refuse(ctx, err)
	}
	if j.DryRun == ClientDryRun {
		return clientDryRun(ctx, j, Reverted)
	}
	clusters := planRevert(ctx, j)
	if clusters.foundNothing() {
		j.Observer.Warn(Warning{Text: "unchanged: " + j.noPatchFound("no object carries the patch")})
	}
	clusters.claimMembers(ctx, j, j.DryRun == ServerDryRun)
	if j.DryRun == ServerDryRun {
		return preview(ctx, j, clusters, eachStep(withVersions(asDryRun(clusters))))
	}
	rollOut(ctx, j, clusters, writeAndAwait)
	return clusters.settleSets(ctx, j, clusters.outcome(ctx, eachStep(asWritten)))
}

func readRevertJob(ctx context.Context, env Env, request Request) (job, error) {
	switch namesPatch := request.hasPatches() || len(request.namedPatches()) > 0; {
	case request.KeepValues && request.Overwrite:
		return job{}, problem.New(problem.Invalid, "--keep-values restores no value, and --overwrite restores all; pass one of the two")
	case request.AllPatches && (namesPatch || request.PatchSet != ""):
		return job{}, problem.New(problem.Invalid, "--all-patches takes back every patch, so it takes no file, name or set; leave one of them out")
	case request.AllPatches && len(request.Targets) == 0:
		return job{}, problem.New(problem.Invalid, "--all-patches on which objects? Name them, as in deploy/web or deploy -l app=web")
	case request.PatchSet != "" && (namesPatch || request.narrows()):
		return job{}, problem.New(problem.Invalid, "--patch-set takes back the whole set, so it takes no file, name, target or selector; leave one of them out")
	case request.hasPatches():
	case !namesPatch && !request.AllPatches && request.PatchSet == "":
		return job{}, problem.New(problem.Invalid, "which patch? Pass its file with -f, or with --name the name that kpatch status shows")
	case request.DryRun == ClientDryRun:
		return job{}, problem.New(problem.Invalid, "--dry-run=client only reads files, and there are none; pass --dry-run=server")
	}
	request.BareTypes = !request.hasPatches() && !request.AllPatches
	return readClusterJob(ctx, env, request)
}

func planRevert(ctx context.Context, j job) clusterRuns {
	ctx, cancel := j.deadlines.bound(ctx)
	defer cancel()
	clusters := connect(j)
	clusters.each(func(c *clusterRun) {
		c.collectPatched(ctx, j, Reverted)
		c.checkEndpointsCondition(j)
		planReverts := func(ctx context.Context, t *target) *apply.Result {
			request := t.request()
			request.KeepValues, request.Overwrite = j.KeepValues, j.Overwrite
			return c.engine.Plan(ctx, t.resource, t.live, request)
		}
		c.plan(ctx, planReverts)
		restarter{c}.addRestartsToWrite(ctx)
		c.plan(ctx, planReverts)
	})
	return clusters
}
