//go:build !windows

package main

import (
	"context"
	"os/exec"
	"syscall"
)

// shellCommand gives the shell a process group of its own, so that stopping it also stops the programs that it has started.
func shellCommand(ctx context.Context, command string) *exec.Cmd {
	shell := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	shell.Cancel = func() error { return syscall.Kill(-shell.Process.Pid, syscall.SIGTERM) }
	return shell
}
