package main

import (
	"context"
	"io"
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

// interruptible lets a signal end a read that would block, such as that of a terminal.
func interruptible(ctx context.Context, source io.Reader) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(context.Cause(ctx)) })
	go func() {
		_, err := io.Copy(writer, source)
		writer.CloseWithError(err)
	}()
	return reader
}
