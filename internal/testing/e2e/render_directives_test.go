package e2e

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/testing/randompatch"
	"kpatch.io/kpatch/internal/testing/simulate"
)

// The flags -patches and -first-patch choose the seeds.
func TestRandomDirectivesRenderAsTheyApply(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("test", randompatch.GizmoDefinition)
	s.eventually(`"Gizmo"`, "get", "--raw", "/openapi/v3/apis/language.test/v1")
	client, err := cluster.New(shared.Config)
	check(t, err)
	// Deployments have the most fields, so they get the most patches.
	kinds, tally := append(randompatch.Kinds(), randompatch.Kinds()[0], randompatch.Kinds()[0]), map[string]int{}
	for seed := *firstPatch; seed < *firstPatch+*comparisonCount; seed++ {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			own := *s
			own.t = t
			c := comparison{sandbox: &own, client: client, kind: kinds[seed%len(kinds)], name: fmt.Sprint("c-", seed)}
			maker := randompatch.Maker{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
			c.patch = fields.JSON(maker.Directives(simulate.Parse(c.kind.Original), simulate.Parse(c.kind.Other)))
			c.createObject(seed%2 == 0)
			tally[c.renderAndApply()]++
		})
	}
	t.Log(tally)
	if tally[sameChange] < *comparisonCount/3 {
		t.Error("so few patches changed anything that the comparison proves little")
	}
}
