package e2e

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const (
	// childLimit ends a program that hangs, with SIGQUIT, so that a Go program prints its stacks.
	childLimit = 3 * time.Minute
	pollLimit  = 90 * time.Second
	pollPeriod = 200 * time.Millisecond
)

type invocation struct {
	dir   string
	env   []string
	stdin string
	args  []string // the program first
}

// An outcome is how a program ended. The code is -1 if a signal killed it.
type outcome struct {
	code           int
	stdout, stderr string
}

func (o outcome) String() string {
	return fmt.Sprintf("exit %d\n[stdout]\n%s[stderr]\n%s", o.code, o.stdout, o.stderr)
}

func (o outcome) expect(t testing.TB, code int) outcome {
	t.Helper()
	if o.code != code {
		t.Fatalf("want exit %d, got %s", code, o)
	}
	return o
}

// printed requires a text on stdout or stderr.
func (o outcome) printed(t testing.TB, text string) outcome {
	t.Helper()
	if !strings.Contains(o.stdout+o.stderr, text) {
		t.Fatalf("want %q, got %s", text, o)
	}
	return o
}

// A child is a running program that cannot outlive the cluster.
type child struct {
	signal         func(syscall.Signal) error
	stdout, stderr lockedText
	code           int
	exited         chan struct{}
}

func startChild(in invocation) (*child, error) {
	ctx, cancel := context.WithTimeout(context.Background(), childLimit)
	// env looks the program up on the child's PATH, and becomes it.
	cmd := shared.Command(ctx, "env", in.args...)
	c := &child{exited: make(chan struct{}), signal: func(s syscall.Signal) error { return cmd.Process.Signal(s) }}
	cmd.Dir, cmd.Env = in.dir, in.env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(in.stdin), &c.stdout, &c.stderr
	cmd.Cancel, cmd.WaitDelay = func() error { return c.signal(syscall.SIGQUIT) }, 10*time.Second
	if err := cmd.Start(); err != nil {
		cancel()
		return nil, err
	}
	go func() {
		defer cancel()
		_ = cmd.Wait() // The exit code tells.
		if c.code = cmd.ProcessState.ExitCode(); ctx.Err() != nil {
			c.code = -2 // Go exits 2 on SIGQUIT, which a test may be expecting.
		}
		close(c.exited)
	}()
	return c, nil
}

func runChild(in invocation) (outcome, error) {
	c, err := startChild(in)
	if err != nil {
		return outcome{}, err
	}
	return c.wait(), nil
}

func (c *child) wait() outcome {
	<-c.exited
	return outcome{c.code, c.stdout.String(), c.stderr.String()}
}

func (c *child) kill() {
	_ = c.signal(syscall.SIGKILL) // It may have exited already.
	<-c.exited
}

// await returns when the program's stderr matches, and fails if the program ends first.
func (c *child) await(pattern string) error {
	re, err := regexp.Compile("(?m)" + pattern)
	if err != nil {
		return err
	}
	for !re.MatchString(c.stderr.String()) {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-c.exited:
			if end := c.wait(); !re.MatchString(end.stderr) {
				return fmt.Errorf("ended with no match for %#q on stderr: %s", pattern, end)
			}
		}
	}
	return nil
}

// pollOutput runs a program until its stdout matches or, if match is false, until it succeeds without a match.
func pollOutput(in invocation, pattern string, match bool) (outcome, error) {
	re, err := regexp.Compile("(?m)" + pattern)
	if err != nil {
		return outcome{}, err
	}
	for deadline := time.Now().Add(pollLimit); ; time.Sleep(pollPeriod) {
		last, err := runChild(in)
		if err != nil || re.MatchString(last.stdout) == match && (match || last.code == 0) {
			return last, err
		}
		if time.Now().After(deadline) {
			return last, fmt.Errorf("after %s, want match=%t for %#q, got %s", pollLimit, match, pattern, last)
		}
	}
}

type lockedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *lockedText) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
