// Package e2e holds the tests that need a cluster. They share one. docs/contributing/testing.md describes the harness.
package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"kpatch.io/kpatch/internal/testing/testcluster"
)

var onRealNode = flag.Bool("node", false, "run the tests that need the real node, and skip those that need the stand-in kubelet")

// shared is set once, before any test runs.
var shared struct {
	*testcluster.Cluster
	skip     error  // why there is no cluster
	root     string // the checkout
	kpatch   string // the binary under test
	buildErr error  // fails only the tests that run the binary
	sources  sync.Once
}

func TestMain(m *testing.M) {
	code, err := runSuite(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func runSuite(m *testing.M) (code int, err error) {
	flag.Parse()
	if err := setParallelism(); err != nil {
		return 0, err
	}
	ctx, start := context.Background(), testcluster.Start
	if *onRealNode {
		if err := testcluster.IsolateForRealNode(ctx, os.Stderr); err != nil {
			return 0, err
		}
		start = testcluster.StartWithRealNode
	}
	if shared.root, err = testcluster.ModuleRoot(ctx); err != nil {
		return 0, err
	}
	if shared.Cluster, err = start(ctx); testcluster.Skippable(err) {
		shared.skip = err
		return m.Run(), nil
	} else if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, shared.Stop()) }()

	// The cluster's folder is removed even if this process is killed.
	if err := os.Setenv("TMPDIR", shared.Dir); err != nil {
		return 0, err
	}
	shared.kpatch = filepath.Join(shared.Dir, "bin", "kpatch")
	shared.buildErr = buildKpatch(ctx)
	if err := wrapKubectl(); err != nil {
		return 0, err
	}
	return m.Run(), nil
}

// setParallelism runs more tests at once than there are cores, since many mostly sleep. A -parallel flag wins.
func setParallelism() error {
	given := false
	flag.Visit(func(f *flag.Flag) { given = given || f.Name == "test.parallel" })
	switch {
	case given:
		return nil
	case *onRealNode:
		return flag.Set("test.parallel", "6") // These tests hold kpatch to the times that it promises.
	default:
		return flag.Set("test.parallel", "10")
	}
}

// wrapKubectl spares kubectl the garbage collections of its start, which are a sixth of what a short command costs.
// In every program's environment, GOGC would also change the kpatch under test.
func wrapKubectl() error {
	dir := filepath.Dir(shared.kpatch)
	script := fmt.Sprintf("#!/bin/sh\nGOGC=1000 exec %q \"$@\"\n", filepath.Join(shared.BinDir, "kubectl"))
	return errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, "kubectl"), []byte(script), 0o755))
}

func buildKpatch(ctx context.Context) error {
	cmd := shared.Command(ctx, "go", "build", "-tags", "kustomize_disable_go_plugin_support", "-ldflags=-w", "-o", shared.kpatch, "./cmd/kpatch")
	cmd.Dir = shared.root
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building kpatch: %w\n%s", err, out)
	}
	return nil
}

// needRealNode skips the test unless the suite runs on the real node.
func needRealNode(t testing.TB) {
	t.Helper()
	if !*onRealNode {
		t.Skip("needs the real node: run `make test-node`")
	}
}

// needCluster skips the test on the real node, or if there is no cluster and none is required.
func needCluster(t testing.TB) {
	t.Helper()
	if *onRealNode {
		t.Skip("needs the stand-in kubelet: run `make test`")
	}
	if shared.skip != nil {
		t.Skip(shared.skip)
	}
}

// needKpatch is needCluster for a test that runs the binary.
func needKpatch(t testing.TB) {
	t.Helper()
	needCluster(t)
	needBuild(t)
}

func needBuild(t testing.TB) {
	t.Helper()
	if shared.buildErr != nil {
		t.Fatal(shared.buildErr)
	}
	// go test reuses a result until a file that the test looked at changes, and it cannot see what the compiler read.
	shared.sources.Do(func() {
		for _, dir := range []string{"cmd", "internal", "examples", "docs"} {
			_ = filepath.WalkDir(filepath.Join(shared.root, dir), func(string, fs.DirEntry, error) error { return nil })
		}
	})
}
