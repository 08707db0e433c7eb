package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// A contender is one program's side of a case.
type contender struct {
	name string
	// runs is how often it runs in each round.
	runs int
	// prepare does all that is not to be timed, and returns the command that is.
	prepare func(context.Context) (*exec.Cmd, error)

	samples []sample
	// printed is the standard output of its latest run.
	printed string
}

// A sample is what one run took.
type sample struct {
	Elapsed, CPU time.Duration
	PeakKiB      int64
}

func (c *contender) figure(of func(sample) float64) figure {
	var values []float64
	for _, s := range c.samples {
		values = append(values, of(s))
	}
	return figureOf(values)
}

func (c *contender) seconds() figure {
	return c.figure(func(s sample) float64 { return s.Elapsed.Seconds() })
}

func (c *contender) cpuSeconds() figure {
	return c.figure(func(s sample) float64 { return s.CPU.Seconds() })
}

func (c *contender) peakMiB() figure {
	return c.figure(func(s sample) float64 { return float64(s.PeakKiB) / 1024 })
}

// takeTurns runs the contenders one after another, so that a slow spell of the machine falls on all of them.
func (b *bench) takeTurns(ctx context.Context, contenders ...*contender) error {
	turns := slices.MaxFunc(contenders, func(x, y *contender) int { return x.runs - y.runs }).runs
	for turn := range b.rounds * turns {
		for _, c := range contenders {
			if turn%turns >= c.runs {
				continue
			}
			if err := b.measure(ctx, c); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	return nil
}

// measure runs a contender once, beneath a fresh copy of this program: a child's peak memory starts at the size of its parent.
func (b *bench) measure(ctx context.Context, c *contender) error {
	cmd, err := c.prepare(ctx)
	if err != nil {
		return err
	}
	file := filepath.Join(b.dir, "sample.json")
	cmd.Path, cmd.Args = b.self, slices.Concat([]string{b.self, "-measure", file, cmd.Path}, cmd.Args[1:])
	if c.printed, err = output(cmd); err != nil {
		return err
	}
	var s sample
	err = readJSON(file, &s)
	c.samples = append(c.samples, s)
	return err
}

// writeSample is the work of that copy.
func writeSample(ctx context.Context, file string, args []string) error {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	began := time.Now()
	if err := cmd.Run(); err != nil {
		return err
	}
	state := cmd.ProcessState
	s := sample{time.Since(began), state.UserTime() + state.SystemTime(), state.SysUsage().(*syscall.Rusage).Maxrss}
	if runtime.GOOS == "darwin" {
		s.PeakKiB >>= 10
	}
	return writeJSON(file, s)
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%.300s: %w\n%.2000s", cmd, err, &stderr)
	}
	return string(out), nil
}

func readJSON(file string, into any) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func writeJSON(file string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o600)
}

// write saves a file of the case that is under way.
func (b *bench) write(name, text string) error {
	return os.WriteFile(filepath.Join(b.dir, name), []byte(text), 0o600)
}
