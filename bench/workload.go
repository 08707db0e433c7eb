package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/client-go/rest"

	"kpatch.io/kpatch/internal/testing/testcluster"
	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

const (
	// far is the usual round trip.
	far = 30 * time.Millisecond
	// settleTime lets the controllers and the server's garbage collector finish with the setup.
	settleTime = 200 * time.Millisecond
	// inputFile is where a program finds its workload's input.
	inputFile = "input.yaml"
)

// A workload is what a program finds in the cluster, and what it is given.
type workload struct {
	objects int
	create  createFunc
	input   string
	// roundTrip is added by a relay. It is zero for none.
	roundTrip time.Duration
	// contexts is how many namespaces have the objects, each as a context behind a relay of its own. Zero means one.
	contexts int
	// first, if set, is a command that runs on the new objects, and is not timed.
	first []string
	// unchanged says that the timed command leaves the objects as they are, so that they are made only once.
	unchanged bool
}

// A site is a workload's objects in the cluster, and the ways to them.
type site struct {
	*bench
	workload
	// routes and namespaces have one entry for each context.
	routes     []*rest.Config
	namespaces []string
}

func (b *bench) newSite(w workload) *site { return &site{bench: b, workload: w} }

// running returns kpatch as a contender, whose command finds the workload ready.
func (s *site) running(runs int, args ...string) *contender {
	return s.runningAfter(nil, "kpatch", runs, args...)
}

// runningKubectl is running for a command that uses kubectl, which first gets to fill its cache of this server.
func (s *site) runningKubectl(name string, runs int, args ...string) *contender {
	return s.runningAfter(func(ctx context.Context) error {
		if err := s.write("warm-up.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: warm-up}"); err != nil {
			return err
		}
		return s.runVia(ctx, s.routes, s.kubectl(), "apply", "--server-side", "--dry-run=server", "-f", "warm-up.yaml")
	}, name, runs, args...)
}

// runningAfter is running with one more step of preparation, which may be nil.
func (s *site) runningAfter(step func(context.Context) error, name string, runs int, args ...string) *contender {
	return &contender{name: name, runs: runs, prepare: func(ctx context.Context) (*exec.Cmd, error) {
		err := s.setUp(ctx)
		if err == nil && step != nil {
			err = step(ctx)
		}
		if err != nil {
			return nil, err
		}
		time.Sleep(settleTime)
		return s.commandVia(ctx, s.routes, args...)
	}}
}

// setUp readies the objects and the input for one run.
func (s *site) setUp(ctx context.Context) error {
	for len(s.routes) < max(s.contexts, 1) {
		route, err := s.newRoute(ctx)
		if err != nil {
			return err
		}
		s.routes = append(s.routes, route)
	}
	if err := s.write(inputFile, s.input); err != nil || s.unchanged && s.namespaces != nil {
		return err
	}
	s.namespaces = nil
	for range s.routes {
		namespace, err := populate(ctx, s.Cluster, s.objects, s.create)
		if err != nil {
			return err
		}
		s.namespaces = append(s.namespaces, namespace)
	}
	if s.first == nil {
		return nil
	}
	return s.runVia(ctx, slices.Repeat([]*rest.Config{s.Config}, len(s.routes)), s.first...)
}

// newRoute returns a way to the server that lasts as long as ctx.
func (s *site) newRoute(ctx context.Context) (*rest.Config, error) {
	if s.roundTrip == 0 {
		return s.Config, nil
	}
	relay, err := proxy.StartRelay(s.Config, s.roundTrip)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, relay.Close)
	return relay.Config, nil
}

func contextName(i int) string { return fmt.Sprint("cluster-", i) }

// commandVia writes the kubeconfig for a command, so that command has to run before the next is made.
func (s *site) commandVia(ctx context.Context, routes []*rest.Config, args ...string) (*exec.Cmd, error) {
	var contexts []testcluster.Context
	for i, namespace := range s.namespaces {
		contexts = append(contexts, testcluster.Context{Name: contextName(i), Config: routes[i], Namespace: namespace})
	}
	kubeconfig := filepath.Join(s.dir, "kubeconfig")
	cmd := s.Command(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env = s.dir, []string{"HOME=" + s.dir, "KUBECONFIG=" + kubeconfig}
	return cmd, testcluster.WriteContexts(kubeconfig, contexts...)
}

func (s *site) runVia(ctx context.Context, routes []*rest.Config, args ...string) error {
	cmd, err := s.commandVia(ctx, routes, args...)
	if err == nil {
		_, err = output(cmd)
	}
	return err
}

func (b *bench) kubectl() string { return filepath.Join(b.BinDir, "kubectl") }

// apply is the command line that applies a workload's input.
func (b *bench) apply(args ...string) []string {
	return append([]string{b.kpatch, "apply", "-f", inputFile}, args...)
}
