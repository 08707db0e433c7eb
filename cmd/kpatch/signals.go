package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"kpatch.io/kpatch/internal/problem"
)

// echoTime allows for timeout(1), which sends one SIGTERM twice: to its child, and to its process group.
const echoTime = 50 * time.Millisecond

// untilSignal returns a context that the first SIGINT or SIGTERM ends, with the exit code in its cause. A second exits at once.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	// A reader that leaves, as head does, must not end the run between two writes or before a rollback.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		cancel(stoppedBy(<-signals))
		first, next := time.Now(), <-signals
		if next == syscall.SIGTERM && time.Since(first) < echoTime {
			next = <-signals
		}
		os.Exit(int(problem.ClassOf(stoppedBy(next))))
	}()
	return ctx
}

func stoppedBy(received os.Signal) error {
	if received == syscall.SIGTERM {
		return problem.New(problem.Terminated, "terminated by SIGTERM")
	}
	return problem.New(problem.Interrupted, "interrupted by SIGINT")
}
