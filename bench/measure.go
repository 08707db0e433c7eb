package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"k8s.io/client-go/rest"

	"kpatch.io/kpatch/internal/testing/testcluster"
	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

// settleTime lets the controllers and the server's garbage collector finish with the setup.
const settleTime = 300 * time.Millisecond

type bench struct {
	*testcluster.Cluster
	kpatch string
	runs   int
}

// figures are what is measured of one program on one workload.
type figures struct {
	times             []time.Duration
	requests, peakKiB int
}

func (f figures) median() time.Duration { return slices.Sorted(slices.Values(f.times))[len(f.times)/2] }

// A contender is one program's side of a workload.
type contender struct {
	figures
	*bench
	workload  workload
	command   []string
	namespace string
}

func (b *bench) compare(ctx context.Context, w workload) (ours, theirs figures, err error) {
	file := filepath.Join(b.Dir, "input.yaml")
	if err := os.WriteFile(file, w.file(), 0o600); err != nil {
		return ours, theirs, err
	}
	contenders := []*contender{{bench: b, workload: w, command: slices.Concat([]string{b.kpatch}, w.kpatch, []string{"-f", file})}}
	if w.kubectl != nil {
		contenders = append(contenders, &contender{bench: b, workload: w, command: slices.Concat([]string{filepath.Join(b.BinDir, "kubectl")}, w.kubectl, []string{"-f", file})})
	}
	err = b.takeTurns(ctx, w, contenders)
	return contenders[0].figures, contenders[len(contenders)-1].figures, err
}

func (b *bench) takeTurns(ctx context.Context, w workload, contenders []*contender) error {
	config, runs := b.Config, b.runs
	if w.objects == 1 {
		runs *= 5
	}
	if w.roundTrip > 0 {
		relay, err := proxy.StartRelay(b.Config, w.roundTrip)
		if err != nil {
			return err
		}
		defer relay.Close()
		config = relay.Config
	}
	for range runs {
		for _, c := range contenders {
			if err := c.time(ctx, config); err != nil {
				return err
			}
		}
	}
	for _, c := range contenders {
		if err := c.count(ctx); err != nil {
			return err
		}
	}
	return nil
}

// prepare readies the objects for a run, and returns its command. kubectl gets to fill its cache of this server first.
func (c *contender) prepare(ctx context.Context, config *rest.Config, wrapper ...string) (*exec.Cmd, error) {
	if c.namespace == "" || !c.workload.repeats {
		var err error
		if c.namespace, err = c.populate(ctx, c.workload); err != nil {
			return nil, err
		}
		if c.workload.repeats {
			if err := c.run(ctx, c.Config, c.command...); err != nil {
				return nil, err
			}
		}
	}
	if err := c.applyBeforeRevert(ctx); err != nil {
		return nil, err
	}
	if err := c.run(ctx, config, filepath.Join(c.BinDir, "kubectl"), "apply", "--server-side", "--dry-run=server", "-f", c.warmUpFile()); err != nil {
		return nil, err
	}
	time.Sleep(settleTime)
	return c.commandVia(ctx, config, append(wrapper, c.command...)...)
}

func (b *bench) warmUpFile() string { return filepath.Join(b.Dir, "warm-up.yaml") }

func (c *contender) commandVia(ctx context.Context, config *rest.Config, args ...string) (*exec.Cmd, error) {
	kubeconfig := filepath.Join(c.Dir, "bench-kubeconfig")
	cmd := c.Command(ctx, args[0], args[1:]...)
	cmd.Env = []string{"HOME=" + c.Dir, "KUBECONFIG=" + kubeconfig}
	return cmd, testcluster.WriteKubeconfig(kubeconfig, config, c.namespace)
}

func (c *contender) run(ctx context.Context, config *rest.Config, args ...string) error {
	cmd, err := c.commandVia(ctx, config, args...)
	if err == nil {
		_, err = output(cmd)
	}
	return err
}

func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return string(out), nil
}

func (c *contender) time(ctx context.Context, config *rest.Config) error {
	cmd, err := c.prepare(ctx, config)
	if err != nil {
		return err
	}
	began := time.Now()
	_, err = output(cmd)
	c.times = append(c.times, time.Since(began))
	return err
}

// count takes a run of its own, since the proxy that counts would add to the time.
func (c *contender) count(ctx context.Context) error {
	counter, err := proxy.Start(c.Config, nil)
	if err != nil {
		return err
	}
	defer counter.Close()
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd, err := c.prepare(ctx, counter.Config, self, "-peak")
	if err != nil {
		return err
	}
	earlier := len(counter.Requests())
	peak, err := output(cmd)
	if err != nil {
		return err
	}
	c.requests = len(counter.Requests()) - earlier
	c.peakKiB, err = strconv.Atoi(peak)
	return err
}

// printPeak runs in a fresh, small process: a child's peak starts at the size of its parent.
func printPeak(ctx context.Context, args []string) error {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	if _, err := output(cmd); err != nil {
		return err
	}
	peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "darwin" {
		peak >>= 10
	}
	fmt.Print(peak)
	return nil
}
