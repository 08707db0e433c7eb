package e2e

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"kpatch.io/kpatch/internal/testing/testcluster"
)

// environment returns every variable that a test's programs see, and writes the kubeconfig that it names into home.
func environment(home, namespace string, config *rest.Config) ([]string, error) {
	kubeconfig := filepath.Join(home, "kubeconfig")
	margin := "0" // Most tests are not about it, and it would cost each of their waits ten seconds.
	if *onRealNode {
		margin = ""
	}
	return []string{
		"PATH=" + filepath.Dir(shared.kpatch) + string(os.PathListSeparator) + shared.SearchPath(),
		"HOME=" + home,
		"TMPDIR=" + home,
		"KUBECONFIG=" + kubeconfig,
		"NS=" + namespace,
		"EXAMPLES=" + filepath.Join(shared.root, "examples"),
		// The margin costs ten seconds a rollout, so only the tests that are about it turn it on.
		"KPATCH_STABLE_FOR=" + margin,
		"GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.invalid",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.invalid",
	}, testcluster.WriteKubeconfig(kubeconfig, config, namespace)
}

// A sandbox gives a Go test what a script gets: a namespace, a folder and an environment of its own.
type sandbox struct {
	t         testing.TB
	namespace string
	dir       string
	env       []string
	dynamic   dynamic.Interface
	kube      *objectClient
}

func newSandbox(t testing.TB) *sandbox {
	t.Helper()
	needCluster(t)
	return openSandbox(t)
}

// newNodeSandbox is newSandbox for a test that needs the real node. It runs only under `make test-node`.
func newNodeSandbox(t testing.TB) *sandbox {
	t.Helper()
	needRealNode(t)
	return openSandbox(t)
}

func openSandbox(t testing.TB) *sandbox {
	t.Helper()
	namespace, err := shared.NewNamespace(t.Context())
	check(t, err)
	t.Cleanup(func() { check(t, shared.DeleteWorkloads(context.Background(), namespace)) })
	client, err := dynamic.NewForConfig(shared.Config)
	check(t, err)
	s := &sandbox{t: t, namespace: namespace, dir: t.TempDir(), dynamic: client, kube: sharedObjects()}
	return s.via(shared.Config)
}

// via returns the same sandbox with programs that connect through config: a proxy, a relay or another user.
func (s *sandbox) via(config *rest.Config) *sandbox {
	s.t.Helper()
	env, err := environment(s.t.TempDir(), s.namespace, config)
	check(s.t, err)
	other := *s
	other.env = env
	return &other
}

// in returns the same sandbox for a subtest.
func (s *sandbox) in(t *testing.T) *sandbox {
	other := *s
	other.t = t
	return &other
}

// ownCluster returns a sandbox on a cluster of the test's own, for what would disturb the others.
func ownCluster(t *testing.T) (*sandbox, *testcluster.Cluster) {
	t.Helper()
	return newSandbox(t).withOwnCluster(t)
}

func (s *sandbox) withOwnCluster(t *testing.T) (*sandbox, *testcluster.Cluster) {
	t.Helper()
	own := testcluster.StartForTest(t)
	return s.on(own), own
}

// on returns the same sandbox with a new namespace on another cluster.
func (s *sandbox) on(other *testcluster.Cluster) *sandbox {
	s.t.Helper()
	namespace, err := other.NewNamespace(s.t.Context())
	check(s.t, err)
	client, err := dynamic.NewForConfig(other.Config)
	check(s.t, err)
	elsewhere := *s
	elsewhere.namespace, elsewhere.dynamic, elsewhere.kube = namespace, client, newObjectClient(other.Config)
	return elsewhere.via(other.Config)
}

// write makes a file in the sandbox's folder, and returns its name.
func (s *sandbox) write(name, content string) string {
	s.t.Helper()
	path := filepath.Join(s.dir, name)
	check(s.t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(s.t, os.WriteFile(path, []byte(content), 0o644))
	return name
}

// start runs kpatch, kubectl or another program in the background.
func (s *sandbox) start(stdin, program string, args ...string) *child {
	s.t.Helper()
	if program == "kpatch" {
		needBuild(s.t)
	}
	c, err := startChild(invocation{dir: s.dir, env: s.env, stdin: stdin, args: append([]string{program}, args...)})
	check(s.t, err)
	s.t.Cleanup(c.kill)
	return c
}

// kpatch runs the binary to its end, whatever the exit code.
func (s *sandbox) kpatch(args ...string) outcome {
	s.t.Helper()
	return s.start("", "kpatch", args...).wait()
}

// kubectl returns the output of a command that must succeed.
func (s *sandbox) kubectl(args ...string) string {
	s.t.Helper()
	return s.start("", "kubectl", args...).wait().expect(s.t, 0).stdout
}

// create makes objects by server-side apply, under the given field manager.
func (s *sandbox) create(manager, manifest string) {
	s.t.Helper()
	check(s.t, s.kube.apply(s.t.Context(), s.namespace, manager, manifest))
}

// jsonpath returns what `kubectl get ARGS -o jsonpath=TEMPLATE` prints.
func (s *sandbox) jsonpath(template string, args ...string) string {
	s.t.Helper()
	got, err := s.kube.get(s.dir, s.namespace, args)
	check(s.t, err)
	text, err := got.format(template)
	check(s.t, err)
	return text
}

// eventually polls kubectl until its output matches.
func (s *sandbox) eventually(pattern string, args ...string) {
	s.t.Helper()
	_, err := pollOutput(invocation{dir: s.dir, env: s.env, args: append([]string{"kubectl"}, args...)}, pattern, true)
	check(s.t, err)
}

// snapshot returns the content and owners of what `kubectl get ARGS` finds.
func (s *sandbox) snapshot(args ...string) string {
	s.t.Helper()
	text, err := s.kube.snapshot(s.dir, s.namespace, args)
	check(s.t, err)
	return text
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
