package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// servedApp is a Deployment and a Service called NAME. The Service also selects the label tier, which the Deployment is free to change.
const servedApp = `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME}
spec:
  strategy: {type: RollingUpdate}
  selector: {matchLabels: {app: NAME}}
  template:
    metadata: {labels: {app: NAME, tier: front}}
    spec: {containers: [{name: app, image: "web:1", ports: [{name: http, containerPort: 8080}]}]}
---
apiVersion: v1
kind: Service
metadata: {name: NAME}
spec: {selector: {app: NAME, tier: front}, ports: [{port: 80, targetPort: http}]}
`

// installServed makes the objects of a manifest once for each name, and waits until the Services have endpoints.
func installServed(s *sandbox, manifest string, names ...string) {
	s.t.Helper()
	var all strings.Builder
	for _, name := range names {
		all.WriteString(strings.ReplaceAll(manifest, "NAME", name))
	}
	s.create("helm", all.String())
	s.kpatch("wait", "-f", s.write("installed.yaml", all.String()), "--stable-for=0", "--strict").expect(s.t, 0)
}

// runTogether runs subtests at the same time, however few the flag -parallel allows. They spend their time waiting for the kubelet.
func runTogether[Case any](t *testing.T, cases map[string]Case, test func(*testing.T, Case)) {
	var running sync.WaitGroup
	for name, c := range cases {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(t, c) }) })
	}
	running.Wait()
}

func containerPatch(fields string) string {
	return "spec: {template: {spec: {containers: [{name: app, " + fields + "}]}}}"
}

func TestBrokenProbesAndServicesStopACanaryOnTheRealNode(t *testing.T) {
	needRealNode(t)
	type breakage struct{ kind, patch, cause string }
	const lost = "no ready endpoint on port 80/TCP, where it had one before the patch: "
	runTogether(t, map[string]breakage{
		"a delayed liveness probe": {"deploy", containerPatch("livenessProbe: {httpGet: {path: /typo, port: http}, initialDelaySeconds: 30}"), "Liveness probe failed"},
		"a delayed startup probe": {"deploy", containerPatch("startupProbe: {httpGet: {path: /typo, port: http}, initialDelaySeconds: 20, periodSeconds: 2}"),
			"Startup probe failed"},
		"a liveness probe after a startup probe": {"deploy", containerPatch("startupProbe: {httpGet: {path: /ready, port: http}, initialDelaySeconds: 20}, " +
			"livenessProbe: {httpGet: {path: /typo, port: http}, periodSeconds: 2}"), "Liveness probe failed"},
		"a liveness probe on no port": {"deploy", containerPatch("livenessProbe: {httpGet: {path: /live, port: htp}, initialDelaySeconds: 20}"), "Liveness probe errored"},
		"a startup probe on no port":  {"deploy", containerPatch("startupProbe: {httpGet: {path: /ready, port: htp}, initialDelaySeconds: 20}"), "Startup probe errored"},

		"a selector typo":    {"svc", "spec: {selector: {$patch: merge, tier: frnot}}", lost + "no pod matches its selector app=a,tier=frnot"},
		"a wrong targetPort": {"svc", "spec: {ports: [{port: 80, targetPort: htp}]}", lost + "no pod that it selects has a TCP port named htp"},
		"a renamed port":     {"deploy", containerPatch("ports: [{containerPort: 8080, name: web}]"), "Service a has " + lost + ".* named http"},
		"a changed label":    {"deploy", "spec: {template: {metadata: {labels: {tier: back}}}}", "Service a has " + lost + "no pod matches"},
	}, func(t *testing.T, c breakage) {
		s := newNodeSandbox(t)
		installServed(s, servedApp, "a", "b")
		before := s.snapshot("deploy,svc")
		canary := []string{"apply", c.kind, "--all", "--force", "--name=change", "-p", c.patch, "--batch=1,100%", "--grace=5s"}
		expectStop := func(got outcome, action string) {
			t.Helper()
			if !regexp.MustCompile(`/a `+action+`\n.*/b skipped\n`).MatchString(got.stdout) || !regexp.MustCompile(c.cause).MatchString(got.stderr) || got.code != 5 {
				t.Fatalf("want exit 5 with a %s, b skipped and %#q, got %s", action, c.cause, got)
			}
		}

		got := s.kpatch(append(canary, "--rollback-on-failure")...)
		t.Log(got)
		expectStop(got, "rolled-back")
		got.printed(t, "after the rollback: ready")
		if after := s.snapshot("deploy,svc"); after != before {
			t.Errorf("the rollback left\n%s\nwant\n%s", after, before)
		}
		s.kpatch("wait", "svc", "--all", "--for=endpoints").expect(t, 0)
		if !strings.Contains(c.cause, lost) {
			return
		}

		// The Service is empty by the time of a retry, so only the record can tell that it ever had endpoints.
		expectStop(s.kpatch(canary...), "patched")
		expectStop(s.kpatch(canary...), "unchanged")
		s.kpatch("revert", c.kind+"/a", "--name=change").expect(t, 0)
		s.kpatch("wait", "svc/a", "--for=endpoints").expect(t, 0)
	})
}

func TestGoodChangesKeepTheirEndpointsOnTheRealNode(t *testing.T) {
	needRealNode(t)
	const (
		deployment = "---\napiVersion: apps/v1\nkind: Deployment\nmetadata: {name: NAME}\n"
		service    = "\n---\napiVersion: v1\nkind: Service\nmetadata: {name: NAME}\n"
	)
	type change struct{ objects, patches string }
	recreated := strings.Replace(servedApp, "RollingUpdate", "Recreate", 1)
	runTogether(t, map[string]change{
		"a new image": {servedApp, deployment + containerPatch(`image: "web:2", livenessProbe: {httpGet: {path: /live, port: http}, initialDelaySeconds: 15}`)},
		"Recreate":    {recreated, deployment + containerPatch(`image: "web:2"`)},
		"a switch":    {servedApp + strings.ReplaceAll(servedApp, "NAME", "NAME-green"), service + "spec: {selector: {$patch: merge, app: NAME-green}}"},
		// The Service has no endpoint for much longer than the grace, until the new pod is ready.
		"both at once": {servedApp, deployment + `spec: {template: {metadata: {labels: {tier: back}}, spec: {containers: [{name: app, image: "web:slow-5",
  ports: [{containerPort: 8080, name: web}], ` + readinessProbe + `}]}}}` + service + "spec: {selector: {$patch: merge, tier: back}, ports: [{port: 80, targetPort: web}]}"},
		"scaling to zero": {servedApp, deployment + "spec: {replicas: 0}"},
	}, func(t *testing.T, c change) {
		s := newNodeSandbox(t)
		var names []string
		for i := range *repeats {
			names = append(names, fmt.Sprint("web-", i))
		}
		installServed(s, c.objects, names...)
		applyEach := func() (runs []*child) {
			for _, name := range names {
				runs = append(runs, s.start("", "kpatch", "apply", "-f", s.write(name+".yaml", strings.ReplaceAll(c.patches, "NAME", name)), "--force", "--strict", "--grace=1s"))
			}
			return runs
		}
		for _, run := range applyEach() {
			run.wait().expect(t, 0).printed(t, "patched")
		}
		for _, run := range applyEach() {
			if got := run.wait().expect(t, 0).printed(t, "unchanged"); strings.Contains(got.stderr, "progressing") {
				t.Errorf("the rerun waited: %s", got)
			}
		}
	})
}
