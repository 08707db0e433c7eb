// Command testcluster fetches and runs the test cluster for the Makefile.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"kpatch.io/kpatch/internal/testing/testcluster"
)

const usage = `usage:
  testcluster fetch           cache the control plane's binaries and print their folder
  testcluster up              keep a cluster up until interrupted
  testcluster run -- CMD...   run a command against a throwaway cluster
  testcluster node -- CMD...  the same with a real node, which needs root`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := dispatch(ctx, os.Args[1:])
	stop()
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "testcluster:", err)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(max(1, exit.ExitCode()))
	}
	os.Exit(1)
}

func dispatch(ctx context.Context, args []string) error {
	switch {
	case len(args) == 1 && args[0] == "fetch":
		dir, err := testcluster.Fetch(ctx, os.Stderr)
		if err == nil {
			fmt.Println(dir)
		}
		return err
	case len(args) == 1 && args[0] == "up":
		return withCluster(ctx, testcluster.Start, func(c *testcluster.Cluster) error { return stayUp(ctx, c) })
	case len(args) > 2 && args[0] == "run" && args[1] == "--":
		return withCluster(ctx, testcluster.Start, func(c *testcluster.Cluster) error { return run(ctx, c, args[2:]) })
	case len(args) > 2 && args[0] == "node" && args[1] == "--":
		if err := testcluster.IsolateForRealNode(ctx, os.Stderr); err != nil {
			return err
		}
		return withCluster(ctx, testcluster.StartWithRealNode, func(c *testcluster.Cluster) error { return run(ctx, c, args[2:]) })
	default:
		return errors.New(usage)
	}
}

func withCluster(ctx context.Context, start func(context.Context) (*testcluster.Cluster, error), use func(*testcluster.Cluster) error) error {
	if _, err := testcluster.Fetch(ctx, os.Stderr); err != nil {
		return err
	}
	c, err := start(ctx)
	if err != nil {
		return err
	}
	return errors.Join(use(c), c.Stop())
}

func stayUp(ctx context.Context, c *testcluster.Cluster) error {
	fmt.Printf("Kubernetes %s is up at %s. In another terminal:\n\n", c.Version, c.Config.Host)
	fmt.Printf("  export KUBECONFIG=%q PATH=%q:\"$PATH\"\n\n", c.Kubeconfig, c.BinDir)
	fmt.Printf("Its logs are in %s. Ctrl-C stops and removes it.\n", c.Dir)
	<-ctx.Done()
	return nil
}

// run gives the command no standard input: it is in the cluster's process group, which may not read the terminal.
func run(ctx context.Context, c *testcluster.Cluster, args []string) error {
	// Set here, so that the command itself is looked up on the new PATH too.
	if err := os.Setenv("PATH", c.SearchPath()); err != nil {
		return err
	}
	cmd := c.Command(ctx, args[0], args[1:]...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.Kubeconfig, "KUBECACHEDIR="+filepath.Join(c.Dir, "cache"))
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}
