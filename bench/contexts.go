package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"kpatch.io/kpatch/internal/testing/testcluster"
	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

// A fanOut is one workload in a number of contexts, which form one stage. Each context is a namespace behind a relay of its own.
type fanOut struct {
	workload
	contexts int
}

// fanOuts lists each workload in one context first, which the others are compared with.
func fanOuts() []fanOut {
	const far, objects = 30 * time.Millisecond, 20
	adding := kind{"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\ndata:\n  added: by a patch\n", createConfigMap}
	removing := kind{"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\ndata:\n  kept: null\n", createConfigMap}
	patches := workload{name: "20 patches", roundTrip: far, objects: objects, named: objects, kind: adding}
	rerun, removals := patches, patches
	rerun.name, rerun.repeats = "20 unchanged patches", true
	removals.name, removals.kind = "20 removals, which need the schema", removing
	return []fanOut{{patches, 1}, {patches, 10}, {patches, 100}, {rerun, 1}, {rerun, 10}, {removals, 1}, {removals, 100}}
}

// compareContexts prints a table of its own, since kubectl has no part in it.
func (b *bench) compareContexts(ctx context.Context, chosen *regexp.Regexp) error {
	heading := "\n| Work in each context | Contexts | Round trip | kpatch | To one context | Peak MiB |\n|---|---|---|---|---|---|\n"
	alone := map[string]time.Duration{}
	for _, f := range fanOuts() {
		if !chosen.MatchString(fmt.Sprintf("%s, in %d contexts", f.name, f.contexts)) {
			continue
		}
		measured, err := b.measureFanOut(ctx, f)
		if err != nil {
			return fmt.Errorf("%s, in %d contexts: %w", f.name, f.contexts, err)
		}
		ratio := ""
		if f.contexts == 1 {
			alone[f.name] = measured.median()
		} else if alone[f.name] > 0 {
			ratio = fmt.Sprintf("%.2f×", measured.median().Seconds()/alone[f.name].Seconds())
		}
		fmt.Printf("%s| %s | %d | %d ms | %.3f s | %s | %d |\n", heading, f.name, f.contexts, f.roundTrip.Milliseconds(), measured.median().Seconds(), ratio, measured.peakKiB>>10)
		heading = ""
	}
	return nil
}

// measureFanOut times a hundred contexts only once, since that case is about memory, and takes long to set up.
func (b *bench) measureFanOut(ctx context.Context, f fanOut) (measured figures, err error) {
	self, err := os.Executable()
	if err != nil {
		return measured, err
	}
	runs := b.runs
	if f.contexts >= 100 {
		runs = 1
	}
	for range runs {
		took, _, err := b.runFanOut(ctx, f)
		if err != nil {
			return measured, err
		}
		measured.times = append(measured.times, took)
	}
	_, peak, err := b.runFanOut(ctx, f, self, "-peak")
	if err != nil {
		return measured, err
	}
	measured.peakKiB, err = strconv.Atoi(peak)
	return measured, err
}

// runFanOut runs kpatch once on fresh objects, under a wrapper if one is given.
func (b *bench) runFanOut(ctx context.Context, f fanOut, wrapper ...string) (took time.Duration, printed string, err error) {
	contexts := make([]testcluster.Context, f.contexts)
	for i := range contexts {
		namespace, err := b.populate(ctx, f.workload)
		if err != nil {
			return 0, "", err
		}
		relay, err := proxy.StartRelay(b.Config, f.roundTrip)
		if err != nil {
			return 0, "", err
		}
		defer relay.Close()
		contexts[i] = testcluster.Context{Name: "cluster-" + strconv.Itoa(i), Config: relay.Config, Namespace: namespace}
	}
	file, kubeconfig := filepath.Join(b.Dir, "input.yaml"), filepath.Join(b.Dir, "bench-contexts")
	if err := errors.Join(os.WriteFile(file, f.file(), 0o600), testcluster.WriteContexts(kubeconfig, contexts...)); err != nil {
		return 0, "", err
	}
	command := func(wrapper ...string) *exec.Cmd {
		args := slices.Concat(wrapper, []string{b.kpatch, "apply", "-f", file, "--force", "--contexts", "*", "--kubeconfig", kubeconfig})
		return b.Command(ctx, args[0], args[1:]...)
	}
	if f.repeats {
		if _, err := output(command()); err != nil {
			return 0, "", err
		}
	}
	time.Sleep(settleTime)
	began := time.Now()
	printed, err = output(command(wrapper...))
	return time.Since(began), printed, err
}
