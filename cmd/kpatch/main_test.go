package main

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"kpatch.io/kpatch/internal/problem"
)

type transcript struct {
	code           problem.Class
	stdout, stderr string
}

// runCommandLine can reach no cluster.
func runCommandLine(t *testing.T, argv ...string) transcript {
	t.Setenv("KUBECONFIG", t.TempDir()+"/absent")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("GITHUB_ACTIONS", "")
	streams, _, stdout, stderr := genericiooptions.NewTestIOStreams()
	code := execute(t.Context(), argv, streams)
	return transcript{code, stdout.String(), stderr.String()}
}

func TestBadCommandLines(t *testing.T) {
	for line, want := range map[string]string{
		"aply -f x": `unknown command "aply" (did you mean "apply"?); see kpatch --help`,
		"undo":      `unknown command "undo" (did you mean "revert"?)`,
		"taint nodes n a=b:NoSchedule --overwrite": `unknown command "taint"; a patch does that, as in: kpatch apply node/node-1 -p 'spec: {taints:`,
		"revert cm/a --name a --force":             "unknown flag: --force (it belongs to apply, diff",
		"edit":                                     "edit takes one object",
		"edit deploy web api":                      "edit takes one object",
		"edit deploy/web --contexts a":             "pass --context and --save FILE",
		"status --rendered":                        "pass their files with -f",
		"help stats":                               `unknown command "stats" (did you mean "status"?)`,
		"apply --timout 3":                         `unknown flag: --timout (did you mean "--timeout"?); see kpatch apply --help`,
		"apply --rollback":                         `(did you mean "--rollback-on-failure"?)`,
		"apply --keep-values":                      `unknown flag: --keep-values (it belongs to revert)`,
		"wait -p{hunter2}":                         "unknown flag: -p; see",
		"apply --timeout soon":                     `bad --timeout "soon": write a duration such as 90s`,
		"apply --grace=-1s":                        "cannot be negative",
		"apply --request-timeout soon":             `bad --request-timeout "soon"`,
		"apply --concurrency 0":                    "at least 1",
		"apply --dry-run=maybe":                    "write server, client or none",
		"apply --dry-run client":                   "write --dry-run=client",
		"apply --wait false":                       "write --wait=false",
		"apply --wait=perhaps":                     "write true or false",
		"apply --strict=perhaps":                   "write true or false",
		"apply --name=":                            `bad --name "": it is empty`,
		"apply cm --selector=":                     `bad --selector "": it is empty`,
		"apply cm -l a=b=c":                        `bad --selector "a=b=c"`,
		"apply cm --field-selector a":              `bad --field-selector "a"`,
		"apply cm --field-selector ,":              "would match every object",
		"apply cm --namespace-selector a=b=c":      `bad --namespace-selector "a=b=c"`,
		"status -n a --namespace-selector a=b":     "-n and --namespace-selector contradict each other",
		"wait cm/a --field-selector a=b":           "every target here has a name",
		"apply -n a/b":                             `bad --namespace "a/b"`,
		"apply --for delete":                       "only wait --for takes create and delete",
		"wait --fail-on create":                    "only wait --for takes create and delete",
		"wait --for state=Ready":                   `--for: bad condition "state=Ready"`,
		"wait --rules absent.yaml":                 "cannot read --rules: open absent.yaml",
		"wait --rules main_test.go cm/a":           "main_test.go",
	} {
		t.Run(line, func(t *testing.T) {
			argv := strings.Fields("kpatch " + line)
			if got := runCommandLine(t, argv...); got.code != problem.Invalid || got.stdout != "" || !strings.Contains(got.stderr, want) {
				t.Errorf("got %+v, want exit 2 and %q on stderr", got, want)
			}
			var doc struct {
				ExitCode problem.Class
				Error    string
			}
			got := runCommandLine(t, append(argv, "-o", "json")...)
			if err := json.Unmarshal([]byte(got.stdout), &doc); err != nil || doc.ExitCode != problem.Invalid || doc.Error == "" {
				t.Errorf("with -o json: got %+v (%v), want one document with the error", got, err)
			}
		})
	}
}

func TestNamesOfTheProgram(t *testing.T) {
	for _, tt := range []struct{ line, want string }{
		{"/bin/kpatch apply --help", "\n  kpatch apply -f patches/"},
		{"/bin/kubectl-kpatch apply --help", "Usage:\n  kubectl kpatch apply (-f FILE"},
		{"/bin/kubectl-kpatch.exe help apply", "\n  kubectl kpatch apply -f patches/"},
		{"/bin/kubectl-kpatch", "Usage:\n  kubectl kpatch COMMAND"},
		{"/bin/kubectl_complete-kpatch rev", "revert\t"},
		{"/bin/kubectl_complete-kpatch.exe apply -o j", "json\n"},
	} {
		if got := runCommandLine(t, strings.Fields(tt.line)...); got.code != 0 || !strings.Contains(got.stdout, tt.want) {
			t.Errorf("%s: got %+v, want %q on stdout", tt.line, got, tt.want)
		}
	}
}

func TestCompletionScripts(t *testing.T) {
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		if got := runCommandLine(t, "kpatch", "completion", shell); got.code != 0 || !strings.Contains(got.stdout, shell+" completion") || !strings.Contains(got.stdout, "kpatch") {
			t.Errorf("%s: exit %d, and the script starts %.80q", shell, got.code, got.stdout)
		}
	}
	if got := runCommandLine(t, "kpatch", "completion", "csh"); got.code != problem.Invalid {
		t.Errorf("csh: got %+v, want exit 2", got)
	}
}

func TestThePatchesOfferedForKubectlsVerbsDoWhatThoseDo(t *testing.T) {
	const manifests = `{apiVersion: v1, kind: Node, metadata: {name: node-1}, spec: {unschedulable: false, taints: [{key: spot, effect: NoExecute}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: app, image: "web:1"}]}}}}
`
	shows := map[string]string{
		"annotate": `annotations.*team.*shop`, "label": `labels.*team.*shop`, "cordon": `unschedulable"?: ?true`, "uncordon": `node-1\W+spec\W+taints`,
		"patch": `minReadySeconds"?: ?10`, "scale": `replicas"?: ?3`, "set": `web:2`, "taint": `spot.*dedicated`,
	}
	for verb := range patchesForVerbs {
		_, offered, _ := strings.Cut(runCommandLine(t, "kpatch", verb).stderr, "kpatch apply ")
		words, patch, _ := strings.Cut(strings.TrimSpace(offered), " '")
		streams, stdin, stdout, stderr := genericiooptions.NewTestIOStreams()
		stdin.WriteString(manifests)
		code := execute(t.Context(), append(strings.Fields("kpatch render "+words), strings.TrimSuffix(patch, "'")), streams)
		if want := "(?s)" + shows[verb]; code != 0 || shows[verb] == "" || !regexp.MustCompile(want).MatchString(stdout.String()) {
			t.Errorf("%s: exit %d, and the manifests lack %s:\n%s%s", verb, code, want, stdout, stderr)
		}
	}
}
