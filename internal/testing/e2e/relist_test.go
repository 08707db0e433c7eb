package e2e

import (
	"net/http"
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

func TestListThatExpiresBetweenPagesStartsAgain(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", configMaps(3))
	forgetful, p := s.proxied(func(r proxy.Request) proxy.Fault {
		if r.Query.Has("continue") {
			return proxy.Status(http.StatusGone)
		}
		if limit := r.Query.Get("limit"); limit != "" && limit != "0" {
			return proxy.WithQuery("limit", "2")
		}
		return proxy.Pass()
	})
	for _, args := range [][]string{{"apply", "cm", "-l", "set=all", "-p", "data: {a: b}", "--name=all"}, {"status", "cm"}} {
		got := forgetful.kpatch(args...).expect(t, 0)
		if count := strings.Count(got.stdout, "configmap/map-"); count != 3 {
			t.Errorf("want each of three objects once, got %s", got)
		}
	}
	if expired := countRequests(p, func(r proxy.Request) bool { return r.Query.Has("continue") }); expired < 2 {
		t.Errorf("want a list of each command to expire, got %d", expired)
	}
}
