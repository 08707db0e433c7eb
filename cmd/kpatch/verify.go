package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"kpatch.io/kpatch/internal/command/report"
	"kpatch.io/kpatch/internal/fleet"
)

// lingerTime is how long kpatch waits for a check to stop, and for the output of a program that it has left running.
const lingerTime = 2 * time.Second

// verifier returns the function that runs a command as the user's check, or nil if there is no command.
func verifier(command string, reporter *report.Reporter) func(context.Context, fleet.Check) error {
	if command == "" {
		return nil
	}
	return func(ctx context.Context, check fleet.Check) error {
		document, err := reporter.Document(check.Outcome)
		if err != nil {
			return err
		}
		output, input := io.Pipe()
		lastLines := make(chan string)
		go func() { lastLines <- reporter.ShowCheck(check.Label, output) }()

		shell := shellCommand(ctx, command)
		shell.Env = append(os.Environ(), "KPATCH_CONTEXT="+check.Context)
		shell.Stdin, shell.Stdout, shell.Stderr, shell.WaitDelay = strings.NewReader(document), input, input, lingerTime
		err = shell.Run()
		input.Close()
		switch last := <-lastLines; {
		case err == nil || errors.Is(err, exec.ErrWaitDelay):
			return nil
		case last != "":
			return fmt.Errorf("%w:\n%s", err, last)
		}
		return err
	}
}
