// Command bench times whole runs of kpatch beside kubectl, on the test cluster. docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"syscall"

	"kpatch.io/kpatch/internal/testing/testcluster"
)

func main() {
	kpatch := flag.String("kpatch", "bin/kpatch", "the binary to measure")
	runs := flag.Int("runs", 3, "timed runs of each long case; a short one gets five times as many")
	only := flag.String("only", "", "run the cases whose names match this regular expression")
	peak := flag.Bool("peak", false, "run the arguments as a command, and print its peak memory in KiB")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if *peak {
		err = printPeak(ctx, flag.Args())
	} else {
		err = benchmark(ctx, *kpatch, *runs, *only)
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func benchmark(ctx context.Context, kpatch string, runs int, only string) (err error) {
	chosen, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	binDir, err := testcluster.Fetch(ctx, os.Stderr)
	if err != nil {
		return err
	}
	// These come first, while no control plane takes a share of the cores.
	if err := benchRender(ctx, kpatch, filepath.Join(binDir, "kubectl"), runs, chosen); err != nil {
		return err
	}
	cluster, err := testcluster.Start(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	b := &bench{Cluster: cluster, kpatch: kpatch, runs: runs}
	if err := os.WriteFile(b.warmUpFile(), []byte("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: warm-up}"), 0o600); err != nil {
		return err
	}
	fmt.Printf("Kubernetes and kubectl %s, %d cores. Medians; requests and peak memory are kpatch's, then kubectl's.\n\n", cluster.Version, runtime.NumCPU())
	fmt.Println("| Work | Round trip | kpatch | kubectl | Ratio | Requests | Peak MiB |\n|---|---|---|---|---|---|---|")
	for _, w := range slices.Concat(workloads(), revertWorkloads()) {
		if !chosen.MatchString(w.name) {
			continue
		}
		ours, theirs, err := b.compare(ctx, w)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		printRow(w, ours, theirs)
	}
	if err := b.compareTexts(ctx, chosen); err != nil {
		return err
	}
	if err := b.comparePatchForms(ctx, chosen); err != nil {
		return err
	}
	if err := b.compareContexts(ctx, chosen); err != nil {
		return err
	}
	return b.compareGrowth(ctx, chosen)
}

func printRow(w workload, ours, theirs figures) {
	fmt.Printf("| %s | %d ms | %.3f s | ", w.name, w.roundTrip.Milliseconds(), ours.median().Seconds())
	if w.kubectl == nil {
		fmt.Printf("| | %d | %d |\n", ours.requests, ours.peakKiB>>10)
		return
	}
	fmt.Printf("%.3f s | %.2f× | %d, %d | %d, %d |\n", theirs.median().Seconds(), theirs.median().Seconds()/ours.median().Seconds(),
		ours.requests, theirs.requests, ours.peakKiB>>10, theirs.peakKiB>>10)
}
