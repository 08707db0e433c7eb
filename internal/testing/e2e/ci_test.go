package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"kpatch.io/kpatch/internal/testing/testcluster"
)

const ciPage = "docs/ci.md"

func TestWorkflowPassesActionlint(t *testing.T) {
	t.Parallel()
	needCluster(t)
	actionlint, shellcheck := testcluster.ActionlintForTest(t)
	lint := exec.CommandContext(t.Context(), actionlint, "-shellcheck", shellcheck, "-")
	lint.Stdin, lint.Dir = strings.NewReader(blocks(t, ciPage, "yaml")[0]), t.TempDir()
	if out, err := lint.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// A workflow plays the part of GitHub's runner for the jobs on the page.
type workflow struct {
	*sandbox
	Jobs map[string]struct {
		Environment string
		Steps       []struct {
			Run string
			Env map[string]string
		}
	}
	// reader and writer are the kubeconfigs in the two secrets.
	reader, writer string
}

// run takes a job's steps with a shell as GitHub's, and returns how the first that failed ended, or else the last.
// In the place of gh stands a function that prints the comment.
func (w workflow) run(name string) (last outcome) {
	w.t.Helper()
	job := w.Jobs[name]
	expressions := []string{"${{runner.temp}}", w.t.TempDir(), "${{secrets.READER_KUBECONFIG}}", w.reader, "${{github.token}}", "token", "${{github.event.number}}", "7"}
	if job.Environment == "production" {
		expressions = append(expressions, "${{secrets.WRITER_KUBECONFIG}}", w.writer)
	}
	for _, step := range job.Steps {
		runner := *w.sandbox
		runner.env = append(slices.Clone(w.env), "KUBECONFIG=/dev/null", "RUNNER_TEMP="+expressions[1])
		for key, value := range step.Env {
			runner.env = append(runner.env, key+"="+strings.NewReplacer(expressions...).Replace(value))
		}
		if last = runner.start("", "bash", "-ec", `gh() { [ "$4" = --body-file ] && cat "$5"; }; `+step.Run).wait(); last.code != 0 {
			break
		}
	}
	return last
}

// kubeconfigOf binds a Role to a user of the same name, and returns the text of that user's kubeconfig.
func (s *sandbox) kubeconfigOf(role string) string {
	s.t.Helper()
	s.kubectl("create", "rolebinding", role, "--role="+role, "--user="+role)
	s.eventually("yes", "auth", "can-i", "get", "deploy/web", "--as="+role)
	path := filepath.Join(s.t.TempDir(), "kubeconfig")
	check(s.t, testcluster.WriteKubeconfig(path, shared.Config, s.namespace))
	stored, err := clientcmd.LoadFromFile(path)
	check(s.t, err)
	for _, user := range stored.AuthInfos {
		user.Impersonate = role
	}
	text, err := clientcmd.Write(*stored)
	check(s.t, err)
	return string(text)
}

func TestWorkflowRunsWithItsRoles(t *testing.T) {
	t.Parallel()
	s, recipes := newSandbox(t), blocks(t, ciPage, "yaml")
	s.create("helm", `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "web:1"}]}}}}`)
	s.create("admin", recipes[1])
	w := workflow{sandbox: s, reader: s.kubeconfigOf("kpatch-reader"), writer: s.kubeconfigOf("kpatch-writer")}
	check(t, yaml.Unmarshal([]byte(recipes[0]), &w))
	const header = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web, annotations: {kpatch.io/force: true}}\n"
	image := func(image string) string {
		return header + "spec: {template: {spec: {containers: [{name: app, image: '" + image + "'}]}}}"
	}

	s.write("patches/image.yaml", image("web:2"))
	s.write("patches/history.yaml", header+"spec: {revisionHistoryLimit: 3}")
	w.run("preview").expect(t, 0).printed(t, "> Note: the server has not checked").printed(t, "\n+      - image: web:2\n")
	w.run("drift").expect(t, 1).printed(t, "not applied")
	w.run("apply").expect(t, 0)
	w.run("drift").expect(t, 0).printed(t, "in place")
	w.run("preview").expect(t, 0).printed(t, ": 2 unchanged\n")

	check(t, os.Remove(filepath.Join(s.dir, "patches/history.yaml")))
	w.run("preview").expect(t, 0).printed(t, "(reverted: ").printed(t, "\n+  revisionHistoryLimit: 10\n")
	w.run("drift").expect(t, 1).printed(t, "orphaned")
	w.run("apply").expect(t, 0)
	expectSame(t, "10", s.jsonpath("{.spec.revisionHistoryLimit}", "deploy/web"))

	s.kubectl("set", "image", "deploy/web", "app=web:hotfix")
	w.run("drift").expect(t, 1).printed(t, "drifted")
	s.write("patches/image.yaml", header+"spec: {replica: 2}")
	w.run("preview").expect(t, 1).printed(t, "unknown field")

	// The writer's Role is also enough for an early failure with its log.
	s.write("patches/image.yaml", image("web:crash"))
	s.kpatch("apply", "-f", "patches", "--grace=1s", "--stable-for=1m", "--as=kpatch-writer").expect(t, 5).printed(t, "fatal: cannot reach the database")
}
