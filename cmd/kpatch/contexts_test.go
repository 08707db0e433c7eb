package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/spf13/cobra"

	"kpatch.io/kpatch/internal/problem"
)

func TestStagesOfContexts(t *testing.T) {
	known := []string{"a,b", "arn:aws:eks:cluster/prod-eu", "odd[1]", "prod-1", "prod-2", "staging"}
	for line, want := range map[string]string{
		"staging prod-1 prod-*":   "[[staging] [prod-1] [prod-2]]",
		"prod-2,staging,prod-?":   "[[prod-2 staging prod-1]]",
		"prod-* prod-1 staging":   "[[prod-1 prod-2] [staging]]",
		"*prod-*":                 "[[arn:aws:eks:cluster/prod-eu prod-1 prod-2]]",
		"a,b odd[1]":              "[[a,b] [odd[1]]]",
		"stagign":                 `no context "stagign" (did you mean "staging"?)`,
		"staging test-*":          `no context of the kubeconfig matches "test-*"`,
		"staging,":                "an empty name",
		"prod-[1":                 "is not a pattern",
		"staging zzzzzzzz,prod-1": "kubectl config get-contexts",
	} {
		stages, err := expandStages(strings.Fields(line), known)
		got := fmt.Sprint(stages)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) || err != nil && problem.ClassOf(err) != problem.Invalid {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

const twoContexts = `
clusters: [{name: a, cluster: {server: "https://a.invalid"}}, {name: b, cluster: {server: "https://b.invalid"}}]
users: [{name: a, user: {token: a}}, {name: b, user: {token: b, as: somebody}}]
contexts: [{name: a, context: {cluster: a, user: a}}, {name: b, context: {cluster: b, user: b, namespace: shop}}]
current-context: a
`

func writeTwoContexts(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	if err := os.WriteFile(path, []byte(twoContexts), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEachContextIsConfiguredAsWithTheContextFlag(t *testing.T) {
	kubeconfig := writeTwoContexts(t)
	parse := func(args ...string) *connection {
		c, root := newConnection(), &cobra.Command{}
		c.addFlags(root)
		if err := root.ParseFlags(append(args, "--kubeconfig", kubeconfig)); err != nil {
			t.Fatal(err)
		}
		return c
	}
	for _, line := range []string{
		"", "-n lab --user a", "--token t --request-timeout 7s --disable-compression",
		"--as ci --as-uid 1 --as-group g --as-user-extra k=v --as-user-extra k=w",
		"--insecure-skip-tls-verify --tls-server-name n",
		"--certificate-authority " + kubeconfig + " --client-key " + kubeconfig + " --client-certificate " + kubeconfig,
	} {
		flags := strings.Fields(line)
		got, gotNamespace, err := parse(flags...).configOf("b")
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		want, wantNamespace, err := parse(slices.Concat(flags, []string{"--context", "b"})...).currentConfig()
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" || gotNamespace != wantNamespace {
			t.Errorf("%s: namespace %q, want %q; (-want +got)\n%s", line, gotNamespace, wantNamespace, diff)
		}
	}
}

func TestContextFlagsWithNoCluster(t *testing.T) {
	patch := []string{"kpatch", "apply", "cm/x", "-p", "data: {a: b}", "--dry-run=client", "--kubeconfig", writeTwoContexts(t)}
	for _, tt := range []struct {
		flags string
		code  problem.Class
		want  string
	}{
		{"--contexts b --contexts *", 0, "configmap/x patched (dry run) (context b)\nconfigmap/x patched (dry run) (context a)\n"},
		{"--context a --context b", 0, `warning: --context is given more than once, and only the last, "b", counts; for several clusters, pass --contexts`},
		{"--contexts a --context b", 2, "--context names one cluster"},
		{"--contexts a --server https://c.invalid", 2, "--server names one cluster"},
		{"--contexts c", 2, `no context "c"`},
		{"--contexts=", 2, "an empty name"},
		{"--batch 1,0", 2, `bad --batch "1,0"`},
	} {
		got := runCommandLine(t, slices.Concat(patch, strings.Fields(tt.flags))...)
		if got.code != tt.code || !strings.Contains(got.stdout+got.stderr, tt.want) {
			t.Errorf("%s: got %+v, want exit %d and %q", tt.flags, got, tt.code, tt.want)
		}
	}
}
