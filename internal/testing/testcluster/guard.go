package testcluster

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
)

// A guard kills a process group and removes a folder when this process ends, however it ends.
//
// Two shells each wait for the end of a pipe. This process holds the killer's pipe, which the kernel closes even
// after SIGKILL; the killer holds the sweeper's. Unlike Pdeathsig, this works on macOS and is not tied to a thread.
type guard struct {
	lifeline *os.File
	killer   *exec.Cmd // leads the group
	sweeper  *exec.Cmd
}

func startGuard(dir string) (*guard, error) {
	killerIn, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer killerIn.Close()
	g := &guard{
		lifeline: lifeline,
		killer:   inGroup(0, exec.Command("sh", "-c", "read -r line; kill -s KILL 0")),
		sweeper:  inGroup(0, exec.Command("sh", "-c", `read -r line; rm -rf "$0" || { sleep 1; rm -rf "$0"; }`, dir)),
	}
	g.killer.Stdin = killerIn
	if g.sweeper.Stdin, err = g.killer.StdoutPipe(); err == nil {
		err = errors.Join(g.killer.Start(), g.sweeper.Start())
	}
	if err != nil {
		return nil, errors.Join(err, lifeline.Close())
	}
	return g, nil
}

// inGroup makes cmd join a process group; 0 is a new one.
func inGroup(id int, cmd *exec.Cmd) *exec.Cmd {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: id}
	return cmd
}

func (g *guard) adopt(cmd *exec.Cmd) *exec.Cmd {
	return inGroup(g.killer.Process.Pid, cmd)
}

// trigger does now what the guard would do at this process's end.
func (g *guard) trigger() error {
	err := g.lifeline.Close()
	_ = g.killer.Wait() // It dies of its own signal.
	return errors.Join(err, g.sweeper.Wait())
}
