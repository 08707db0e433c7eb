package main

import (
	"context"
	"os/exec"
	"syscall"
)

// shellCommand spells the command line itself, because cmd does not read the quotes that Go would put into it.
func shellCommand(ctx context.Context, command string) *exec.Cmd {
	shell := exec.CommandContext(ctx, "cmd")
	shell.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd /d /s /c "` + command + `"`}
	return shell
}
