package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestStackedPatchesRevertWithOneDryRun(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", settingsMap)
	original := s.snapshot("configmap/settings")
	var patches strings.Builder
	for i := range 20 {
		fmt.Fprintf(&patches, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {added-%d: v}}\n", i)
	}
	file := s.write("patches.yaml", patches.String())
	s.kpatch("apply", "-f", file).expect(t, 0)
	through, p := s.proxied(nil)
	through.kpatch("revert", "-f", file, "--restart=false").expect(t, 0)
	expectRequests(t, p, "GET settings", "PATCH settings", "PATCH settings", "PATCH settings")
	expectSame(t, original, s.snapshot("configmap/settings"))
}
