package testcluster

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

// A process is one running part of the cluster.
type process struct {
	name   string
	args   []string
	log    string
	handle *os.Process
	exited chan struct{}
}

func (c *Cluster) launch(name string, args ...string) error {
	return c.launchFrom(c.BinDir, name, nil, args)
}

func (c *Cluster) launchFrom(dir, name string, env, args []string) error {
	p := &process{name: name, args: args, log: c.path(name + ".log"), exited: make(chan struct{})}
	log, err := os.OpenFile(p.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := c.Command(context.Background(), filepath.Join(dir, name), args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.Dir, log, log
	// No proxy or ETCD_ setting is inherited. A lazier collector leaves more CPU to the tests.
	cmd.Env = append([]string{"HOME=" + c.Dir, "GOGC=400"}, env...)
	if err := cmd.Start(); err != nil {
		return err
	}
	p.handle = cmd.Process
	go func() {
		_ = cmd.Wait() // The log says more than the exit code.
		close(p.exited)
	}()
	c.processes[name] = p
	return nil
}

func (p *process) kill() {
	_ = p.handle.Kill() // It may have exited already.
	<-p.exited
}

func (p *process) logTail() []byte {
	log, _ := os.ReadFile(p.log)
	return log[max(0, len(log)-2000):]
}

// await polls check until it passes, and gives up at once when a part of the cluster exits.
func (c *Cluster) await(ctx context.Context, what string, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		for _, p := range c.processes {
			select {
			case <-p.exited:
				return fmt.Errorf("waiting for %s: %s exited; its log ends:\n%s", what, p.name, p.logTail())
			default:
			}
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w: %w", what, ctx.Err(), err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// FreePorts returns n unused loopback ports. They lie below the range that the kernel hands out,
// so no outgoing connection takes one while its server is starting or down.
func FreePorts(n int) ([]string, error) {
	var ports []string
	for range 100 * n {
		port := strconv.Itoa(10000 + rand.IntN(20000))
		listener, err := net.Listen("tcp", "127.0.0.1:"+port)
		if err != nil || listener.Close() != nil || slices.Contains(ports, port) {
			continue
		}
		ports = append(ports, port)
		if len(ports) == n {
			return ports, nil
		}
	}
	return nil, fmt.Errorf("found only %d of %d free ports on 127.0.0.1", len(ports), n)
}
