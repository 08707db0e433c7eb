package main

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"kpatch.io/kpatch/internal/command"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/wait/readiness/predicate"
)

func TestOnlyGivenFlagsOverrideAnnotations(t *testing.T) {
	for line, want := range map[string]manifest.Settings{
		"":                          {},
		"--force":                   {Force: new(true)},
		"--force-conflicts=false":   {Force: new(false)},
		"--wait=false --name a":     {Wait: new(false), Name: "a"},
		"--timeout 1m30s":           {Timeout: new(90 * time.Second)},
		"--timeout 300":             {Timeout: new(5 * time.Minute)},
		"--timeout 1.5":             {Timeout: new(1500 * time.Millisecond)},
		"--timeout=-1":              {Timeout: new(7 * 24 * time.Hour)},
		"--timeout 0":               {Timeout: new(time.Duration(0))},
		"--timeout=-1s":             {Timeout: new(7 * 24 * time.Hour)},
		"--for cel=spec.a==[1,2]":   {For: []predicate.Predicate{mustParse(t, "cel=spec.a==[1,2]")}},
		"--fail-on condition=Stuck": {FailOn: []predicate.Predicate{mustParse(t, "condition=Stuck")}},
	} {
		var o command.ApplyOptions
		r, input := newRunner(&invocation{connection: newConnection()}, &cobra.Command{}, command.Apply, &o, &o.Input), inputFlags{&o.Input}
		r.addGroup("All", input.identity, input.force, applyFlags{&o}.plan, input.wait, input.timeout, newWaitingFlags(&o.Rollout, &o.Flags).verdicts)
		if err := r.cmd.ParseFlags(strings.Fields(line)); err != nil {
			t.Errorf("%s: %v", line, err)
		}
		if diff := cmp.Diff(want, o.Flags, cmp.Transformer("text", predicate.Predicate.String)); diff != "" {
			t.Errorf("%s: %s", line, diff)
		}
	}
}

func mustParse(t *testing.T, text string) predicate.Predicate {
	p, err := predicate.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestInClusterCredentialsKeepImpersonation(t *testing.T) {
	c, root := newConnection(), &cobra.Command{}
	c.addFlags(root)
	if err := root.ParseFlags(strings.Fields("--as ci --as-group a --as-user-extra k=v --request-timeout 7s")); err != nil {
		t.Fatal(err)
	}
	config := &rest.Config{BearerToken: "the pod's"}
	if err := c.completeInCluster(config); err != nil {
		t.Fatal(err)
	}
	want := rest.ImpersonationConfig{UserName: "ci", Groups: []string{"a"}, Extra: map[string][]string{"k": {"v"}}}
	if diff := cmp.Diff(want, config.Impersonate); diff != "" || config.Timeout != 7*time.Second {
		t.Errorf("timeout %v, impersonation: %s", config.Timeout, diff)
	}
}
