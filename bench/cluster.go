package main

import (
	"context"
	"time"
)

// compare is a case in which kpatch and its rivals take turns.
func (b *bench) compare(name string, ours *contender, rivals ...*contender) benchCase {
	return benchCase{name, func(ctx context.Context) ([]row, error) {
		if err := b.takeTurns(ctx, append([]*contender{ours}, rivals...)...); err != nil {
			return nil, err
		}
		return comparison(name, ours, rivals...), nil
	}}
}

func configMapPatches(count int, roundTrip time.Duration) workload {
	return workload{objects: count, create: createConfigMap, input: forEach(count, configMapHeader+"data:\n  added: by a patch\n"), roundTrip: roundTrip}
}

// clusterCases end with those that leave the most behind in the cluster.
func (b *bench) clusterCases() []benchCase {
	serverSide := []string{b.kubectl(), "apply", "--server-side", "-f", inputFile}
	ours := func(w workload, runs int, args ...string) *contender {
		return b.newSite(w).running(runs, b.apply(args...)...)
	}
	theirs := func(w workload, runs int) *contender {
		return b.newSite(w).runningKubectl("kubectl", runs, serverSide...)
	}
	again := func(w workload, first []string) workload {
		w.first, w.unchanged = first, true
		return w
	}
	one, batch, nearBatch := configMapPatches(1, far), configMapPatches(500, far), configMapPatches(500, 0)
	contexts := configMapPatches(20, far)
	contexts.contexts = 10
	wildcard := workload{objects: 20, create: createPausedDeployment, roundTrip: far,
		input: `spec: {template: {spec: {containers: [{name: "*", image: {$regex: ["^", mirror.example/]}}]}}}`}
	loop := []string{"sh", "-ec", `for name; do "$0" patch deployment "$name" -p '{"spec": {"template": {"spec": {"containers": [{"name": "app", "image": "mirror.example/web:1"}]}}}}'; done`, b.kubectl()}
	for i := range wildcard.objects {
		loop = append(loop, objectName(i))
	}
	// Neither program writes, so both wait for the same Deployments.
	wait := []string{b.kpatch, "wait", "-f", inputFile}
	ready := b.newSite(again(workload{objects: 200, create: createDeployment, input: forEach(200, deploymentHeader), roundTrip: far}, wait))

	return []benchCase{
		b.compare("One patch", ours(one, 8), theirs(one, 8)),
		b.compare("500 unchanged patches", ours(again(batch, b.apply()), 8), theirs(again(batch, serverSide), 1)),
		b.compare("500 patches", ours(batch, 3), b.newSite(batch).runningBare(3), theirs(batch, 1)),
		b.compare("500 patches, at 0 ms", ours(nearBatch, 1), theirs(nearBatch, 1)),
		b.compare("A wildcard on 20 Deployments", ours(wildcard, 2, "deployments", "--all", "--force", "--wait=false"),
			b.newSite(wildcard).runningKubectl("A `kubectl patch` loop", 1, loop...)),
		b.compare("20 patches in 10 contexts", ours(contexts, 2, "--contexts", "*")),
		b.compare("Wait for 200 Deployments", ready.running(8, wait...),
			ready.runningKubectl("kubectl", 1, b.kubectl(), "rollout", "status", "-f", inputFile)),
		b.compare("5,000 patches", ours(configMapPatches(5000, far), 1)),
	}
}
