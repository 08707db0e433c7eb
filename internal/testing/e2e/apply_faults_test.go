package e2e

import (
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

const (
	settingsMap = `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: "1", b: "1"}}`
	loginSecret = `{apiVersion: v1, kind: Secret, metadata: {name: settings}, data: {a: AAA1, b: AAA1}}`
)

// A change is a patch, and the data that it leaves.
type change struct {
	original, target, patch, data string
	flags                         []string
}

// changes has one of each way to write: a server-side apply, two JSON patches, and those with a companion.
func changes() map[string]change {
	return map[string]change{
		"set":    {settingsMap, "configmap/settings", `data: {a: "2"}`, `{"a":"2","b":"1"}`, nil},
		"remove": {settingsMap, "configmap/settings", `data: {a: "2", b: null}`, `{"a":"2"}`, nil},
		"secret": {loginSecret, "secret/settings", `data: {a: AAA2, b: null}`, `{"a":"AAA2"}`, nil},
	}
}

func (c change) apply(flags ...string) []string {
	return append([]string{"apply", c.target, "-p", c.patch, "--force", "--name=mine"}, slices.Concat(c.flags, flags)...)
}

func (c change) revert() []string {
	return append([]string{"revert", c.target, "--name=mine"}, c.flags...)
}

func (s *sandbox) expectData(target, want string) {
	s.t.Helper()
	if got := s.jsonpath("{.data}", target); got != want {
		s.t.Fatalf("the data is %s, want %s", got, want)
	}
}

func countRequests(p *proxy.Proxy, matches func(proxy.Request) bool) int {
	return len(slices.DeleteFunc(p.Requests(), func(r proxy.Request) bool { return !matches(r) }))
}

// everyOther faults each request once, and lets its retry pass.
func everyOther(fault proxy.Fault) proxy.Hook {
	spared := true
	return func(proxy.Request) proxy.Fault {
		if spared = !spared; spared {
			return proxy.Pass()
		}
		return fault
	}
}

func TestPassingFaultsChangeNoResult(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]proxy.Fault{
		"429":         proxy.Status(http.StatusTooManyRequests),
		"500":         proxy.Status(http.StatusInternalServerError),
		"503":         proxy.Status(http.StatusServiceUnavailable),
		"reset":       proxy.Reset(),
		"reset-after": proxy.ResetAfter(),
	} {
		for way, c := range changes() {
			t.Run(name+"/"+way, func(t *testing.T) {
				t.Parallel()
				s := newSandbox(t)
				s.create("helm", c.original)
				original := s.snapshot(c.target)
				faulty, _ := s.proxied(everyOther(fault))
				faulty.kpatch(c.apply()...).expect(t, 0).printed(t, " patched\n")
				s.expectData(c.target, c.data)
				faulty.kpatch(c.revert()...).expect(t, 0).printed(t, " reverted\n")
				expectSame(t, original, s.snapshot(c.target))
				s.expectNoCompanions()
			})
		}
	}
}

func (s *sandbox) expectNoCompanions() {
	s.t.Helper()
	if left := s.jsonpath("{.items[*].metadata.name}", "secrets", "--field-selector=type=kpatch.io/undo"); left != "" {
		s.t.Fatalf("companions are left:\n%s", left)
	}
}

func TestLastingFaultEndsAtTheDeadline(t *testing.T) {
	t.Parallel()
	s, c := newSandbox(t), changes()["set"]
	s.create("helm", c.original)
	faulty, _ := s.proxied(func(r proxy.Request) proxy.Fault {
		if r.IsWrite() {
			return proxy.Status(http.StatusServiceUnavailable)
		}
		return proxy.Pass()
	})
	faulty.kpatch(c.apply("--timeout=2s")...).expect(t, 7).printed(t, "may or may not have landed")
}

func TestSchemaErrorIsNotRetried(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", settingsMap)
	counted, p := s.proxied(nil)
	counted.kpatch("apply", "cm/settings", "-p", "dato: {a: b}").expect(t, 2).printed(t, `did you mean "data"`)
	if n := countRequests(p, proxy.Request.IsDryRun); n != 1 {
		t.Errorf("want one dry run, got %s", p.Requests())
	}
}

func TestTargetDeletedBeforeTheWriteIsNotCreated(t *testing.T) {
	t.Parallel()
	for way, c := range changes() {
		for moment, matches := range map[string]func(proxy.Request) bool{"dry-run": proxy.Request.IsDryRun, "write": proxy.Request.IsWrite} {
			t.Run(way+"/"+moment, func(t *testing.T) {
				t.Parallel()
				s := newSandbox(t)
				s.create("helm", c.original)
				racing, _ := s.proxied(proxy.Once(matches, proxy.Before(func() { s.kubectl("delete", c.target) })))
				racing.kpatch(c.apply()...).expect(t, 4)
				if got := s.kubectl("get", c.target, "--ignore-not-found"); got != "" {
					t.Errorf("the target exists: %s", got)
				}
			})
		}
	}
}

func TestCredentialPluginIsAskedAgainWhenItsTokenExpires(t *testing.T) {
	t.Parallel()
	s, c := newSandbox(t), changes()["set"]
	s.create("helm", c.original)
	s.write("plugin.sh", `echo called >> calls; echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "'$TOKEN'"}}'`)
	_, p := s.proxied(proxy.Once(proxy.Request.IsWrite, proxy.Status(http.StatusUnauthorized)))
	config := rest.AnonymousClientConfig(p.Config)
	config.ExecProvider = &clientcmdapi.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
		Command: "sh", Args: []string{filepath.Join(s.dir, "plugin.sh")}, Env: []clientcmdapi.ExecEnvVar{{Name: "TOKEN", Value: p.Config.BearerToken}},
	}
	s.via(config).kpatch(c.apply()...).expect(t, 0)
	s.expectData(c.target, c.data)
	if calls := s.start("", "cat", "calls").wait().stdout; strings.Count(calls, "called") != 2 {
		t.Errorf("want two calls of the plugin, got %q", calls)
	}
}

func TestWriteErrorIsRolledBack(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", settingsMap+"\n"+deploymentsRunning("web:1", 1))
	original := s.snapshot("configmap/settings")
	isWorkloadWrite := func(r proxy.Request) bool { return r.IsWrite() && strings.Contains(r.Path, "/deployments/") }
	faulty, _ := s.proxied(proxy.Once(isWorkloadWrite, proxy.Status(http.StatusForbidden)))
	got := faulty.kpatch("apply", "deploy/web-0", "cm/settings", "-p", "metadata: {labels: {a: b}}", "--rollback-on-failure").expect(t, 7)
	got.printed(t, "deployment.apps/web-0 error\nconfigmap/settings rolled-back\n")
	expectSame(t, original, s.snapshot("configmap/settings"))
}
