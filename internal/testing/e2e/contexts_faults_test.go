package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

// A signaller sends a signal to a run once a number of its writes have landed, in whichever cluster.
type signaller struct {
	writesLeft atomic.Int64
	signal     syscall.Signal
	run        chan *child
}

func newSignaller(afterWrites int, signal syscall.Signal) *signaller {
	s := &signaller{signal: signal, run: make(chan *child, 1)}
	s.writesLeft.Store(int64(afterWrites))
	return s
}

func (s *signaller) hook(r proxy.Request) proxy.Fault {
	if !r.IsWrite() || s.writesLeft.Add(-1) != 0 {
		return proxy.Pass()
	}
	return proxy.After(func() {
		run := <-s.run
		_ = run.signal(s.signal)  // The exit code tells if it had already ended.
		_ = run.await("stopping") // A killed run ends without saying so.
	})
}

func (s *signaller) kpatch(f threeSites, args ...string) outcome {
	var sites []*site
	for _, direct := range f.sites() {
		proxied, _ := direct.proxied(s.hook)
		sites = append(sites, proxied)
	}
	run := f.among(sites...).start("", "kpatch", args...)
	s.run <- run
	return run.wait()
}

func testKillAmongClusters(t *testing.T, f threeSites) {
	for _, s := range f.sites() {
		s.apply("helm", plainMap("more", "kept: by helm, dropped: by kpatch"))
	}
	// A removal takes two writes, so a kill can also fall between those.
	f.write("maps/more.yaml", plainMap("more", "dropped: null"))
	f.write("maps/settings.yaml", plainMap("settings", "added: by kpatch"))
	apply, revert := inStages("apply", "-f", "maps", "--batch=1", "--force"), inStages("revert", "-f", "maps", "--batch=1")
	before := snapshotsOf(f.sites()...)
	for writes := 1; ; writes++ {
		if o := newSignaller(writes, syscall.SIGKILL).kpatch(f, apply...); o.code != -1 {
			o.expect(t, 0)
			if writes <= 6 {
				t.Fatalf("the run ended by itself after %d writes", writes-1)
			}
			return
		}
		f.kpatch(apply...).expect(t, 0)
		f.kpatch(inStages("status", "-f", "maps")...).expect(t, 0)
		newSignaller(writes, syscall.SIGKILL).kpatch(f, revert...)
		f.kpatch(revert...).expect(t, 0)
		expectSame(t, before, snapshotsOf(f.sites()...))
	}
}

func testInterruptAmongClusters(t *testing.T, f threeSites) {
	provideLevels(f.sites()...)
	args := []string{"apply", "-f", "patches", "--batch", "1", "--contexts", "staging", "--contexts", "prod-1", "--contexts", "prod-2"}
	newSignaller(3, syscall.SIGINT).kpatch(f, args...).expect(t, 130).
		printed(t, "stage 1 (staging): batches 1-2 written\nstage 2 (prod-1): batch 1 written, batch 2 not written\nstage 3 (prod-2): batches 1-2 not written\n").
		printed(t, "note: to finish: kpatch "+strings.Join(args, " ")+"\n").
		printed(t, "kpatch revert configmap/settings -n "+f.prod1.Namespace+" --name settings.yaml --context prod-1\n")
	f.kpatch(append(args, "-o", "json")...).expect(t, 0).expectResults(t, "staging 1.1 settings unchanged", "staging 1.2 web unchanged",
		"prod-1 2.1 settings unchanged", "prod-1 2.2 web patched", "prod-2 3.1 settings patched", "prod-2 3.2 web patched")
}

// testClusterGoesAway cuts prod-2 off once the run has written to it, and waits for a key that only the others have.
func testClusterGoesAway(t *testing.T, f threeSites) {
	const gate = "gate: open"
	for _, s := range f.sites() {
		s.apply("helm", plainMap("more", "kept: by helm"))
	}
	f.staging.apply("gate", plainMap("more", gate))
	f.prod1.apply("gate", plainMap("more", gate))
	f.write("more.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: more, annotations: {kpatch.io/wait-for: 'jsonpath={.data.gate}'}}, data: {a: b}}")
	before, others := f.prod2.snapshot(), snapshotsOf(f.staging, f.prod1)
	cutOff := func(args ...string) outcome {
		prod2, p := f.prod2.proxied(nil)
		run := f.among(f.staging, f.prod1, prod2).start("", "kpatch", args...)
		check(t, run.await(`more --context prod-2 .*progressing`))
		p.Close()
		return run.wait().expect(t, 7).printed(t, "error: configmap/more --context prod-2: ")
	}
	args := inStages("apply", "-f", "patches/settings.yaml", "-f", "more.yaml", "--timeout", "8s")

	o := cutOff(append(args, "--rollback-on-failure")...).printed(t, "stage 1 (staging): rolled back\nstage 2 (prod-1, prod-2): partly rolled back\n")
	expectSame(t, others, snapshotsOf(f.staging, f.prod1))
	commands := regexp.MustCompile(`(?m)kpatch revert \S+/.* --context \S+$`).FindAllString(o.stderr, -1)
	if len(commands) != 2 {
		t.Fatalf("want a revert for each of the two patches in prod-2, got %s", o)
	}
	f.shell(strings.Join(commands, "\n")).expect(t, 0)
	expectSame(t, before, f.prod2.snapshot())

	o = cutOff(args...)
	f.prod2.apply("gate", plainMap("more", gate))
	_, command, _ := strings.Cut(o.stderr, "note: to finish: ")
	command, _, _ = strings.Cut(command, "\n")
	f.shell(command).expect(t, 0).printed(t, "configmap/more unchanged (context prod-2)")
}

func testEarlierStageFailsLater(t *testing.T, f threeSites) {
	provideLevels(f.staging, f.prod2)
	before := f.prod2.snapshot()
	run := f.start("", "kpatch", "apply", "-f", "patches", "--contexts", "staging", "--contexts", "prod-1", "--contexts", "prod-2")
	check(t, run.await(`web --context prod-1 .*progressing`))
	check(t, f.staging.objects("apps/v1", "Deployment").Delete(t.Context(), "web", metav1.DeleteOptions{}))
	provideLevels(f.prod1)
	run.wait().expect(t, 5).printed(t, "error: deployment.apps/web --context staging: ").printed(t, "web skipped (context prod-2)")
	expectSame(t, before, f.prod2.snapshot())
}

// promptingPlugin notes in a log when it begins and ends. Its first token is refused, so it also runs after a 401.
const promptingPlugin = `
echo begin >> "$1/prompts"; sleep 0.3; echo end >> "$1/prompts"
token=$3; mkdir "$1/asked-$2" 2>/dev/null && token=expired
printf '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "%s"}}' "$token"
`

func testPromptsTakeTurns(t *testing.T, f threeSites) {
	for _, s := range f.sites() {
		token := s.Config.BearerToken
		s.Config = rest.AnonymousClientConfig(s.Config)
		s.Config.ExecProvider = &clientcmdapi.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: clientcmdapi.IfAvailableExecInteractiveMode,
			Command: "sh", Args: []string{"-c", promptingPlugin, "plugin", f.dir, s.Name, token},
		}
	}
	f.among(f.sites()...).kpatch("apply", "-f", "patches/settings.yaml", "--contexts", "*").expect(t, 0)
	prompts, err := os.ReadFile(filepath.Join(f.dir, "prompts"))
	check(t, err)
	if got, want := string(prompts), strings.Repeat("begin\nend\n", 6); got != want {
		t.Errorf("want six prompts, one after the other, got\n%s", got)
	}
}
