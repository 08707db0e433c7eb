// Command bench times whole runs of kpatch beside other programs, and prints the tables of docs/performance.md, which has the method.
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
	"syscall"

	"kpatch.io/kpatch/internal/testing/testcluster"
)

// bench is what all the cases share.
type bench struct {
	// kpatch and self are the paths of the binary to measure and of this program.
	kpatch, self string
	rounds       int
	chosen       *regexp.Regexp
	// dir holds the cases' files.
	dir string
	// Cluster is nil while the cases run that need none.
	*testcluster.Cluster
}

func main() {
	b := &bench{chosen: regexp.MustCompile("")}
	flag.StringVar(&b.kpatch, "kpatch", "bin/kpatch", "the binary to measure")
	flag.IntVar(&b.rounds, "rounds", 2, "rounds of each case; a slow program runs once in a round, and a quick one several times")
	flag.Func("only", "run the cases whose names match this regular expression", func(text string) (err error) {
		b.chosen, err = regexp.Compile(text)
		return err
	})
	sampleFile := flag.String("measure", "", "for the bench itself: run the arguments as a command, and write what it took to this file")
	requestsFile := flag.String("replay", "", "for the bench itself: be the bare client, and send the requests in this file")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	switch {
	case *sampleFile != "":
		err = writeSample(ctx, *sampleFile, flag.Args())
	case *requestsFile != "":
		err = replay(ctx, *requestsFile)
	case b.rounds < 1:
		err = errors.New("-rounds takes a whole number, at least 1")
	default:
		err = b.run(ctx)
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run goes on after a case has failed, so that one fault does not cost the other figures.
func (b *bench) run(ctx context.Context) (err error) {
	binDir, err := testcluster.Fetch(ctx, os.Stderr)
	if err != nil {
		return err
	}
	if b.self, err = os.Executable(); err != nil {
		return err
	}
	// The programs run in the folder of their files.
	if b.kpatch, err = filepath.Abs(b.kpatch); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "kpatch-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	fmt.Fprintf(os.Stderr, "On %d cores. Each figure is a median, with its range.\n", runtime.NumCPU())

	// These come first, while no control plane takes a share of the cores.
	failures := b.print(ctx, comparisonsOf("With no cluster"), b.offlineCases(binDir)...)
	if b.Cluster, err = testcluster.Start(ctx); err != nil {
		return errors.Join(failures, err)
	}
	defer func() { err = errors.Join(err, b.Stop()) }()
	return errors.Join(failures,
		b.print(ctx, pinColumns, b.pinCases()...),
		b.print(ctx, growthColumns, b.growthCases()...),
		b.print(ctx, comparisonsOf("Kubernetes "+b.Version.String()), b.clusterCases()...))
}
