package realnode

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// stageEnv tells the copies of the program that Isolate starts which one they are.
const (
	stageEnv     = "KPATCH_TEST_NODE_STAGE"
	stageInit    = "init"
	stageProgram = "program"
)

// hostSettings is where a kubelet would rearrange the host's cgroups, and set its kernel.panic and vm.overcommit_memory.
var hostSettings = []string{"/sys/fs/cgroup", "/proc/sys/kernel", "/proc/sys/vm"}

// scratch is where the node's programs write under paths that cannot be configured.
var scratch = []string{"/run", "/var/lib", "/var/log"}

// Isolate starts this program again, with the same arguments, in user, network, mount, PID and UTS namespaces of its own.
// It returns nil only in that copy, and the caller's own process exits with the copy's code.
// Every process, mount and temporary file of the copy ends with it, or with the caller.
func Isolate(p Programs) error {
	var code int
	var err error
	switch stage := os.Getenv(stageEnv); {
	case stage == stageProgram:
		return nil
	case stage == stageInit && os.Getpid() == 1:
		code, err = runInit(p)
	default:
		code, err = enterNamespaces()
	}
	if err != nil {
		return fmt.Errorf("isolating the real node: %w", err)
	}
	os.Exit(code)
	return nil
}

// CheckIsolated refuses a process in which a kubelet could change the host.
func CheckIsolated() error {
	if os.Getenv(stageEnv) != stageProgram {
		return errors.New("the real node starts only in namespaces of its own: call Isolate first")
	}
	for _, path := range hostSettings {
		var fs unix.Statfs_t
		if err := unix.Statfs(path, &fs); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if fs.Flags&unix.ST_RDONLY == 0 {
			return fmt.Errorf("%s is writable, so a kubelet would change the host", path)
		}
	}
	return nil
}

func again(stage string) *exec.Cmd {
	cmd := exec.Command("/proc/self/exe")
	cmd.Args, cmd.Env = os.Args, append(os.Environ(), stageEnv+"="+stage)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd
}

func enterNamespaces() (int, error) {
	// Containers use more ids than root's, and only root may map a range.
	if os.Geteuid() != 0 {
		return 0, errors.New("it needs root")
	}
	ids := []syscall.SysProcIDMap{{ContainerID: 0, HostID: 0, Size: 65536}}
	cmd := again(stageInit)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWUTS,
		UidMappings: ids, GidMappings: ids, GidMappingsEnableSetgroups: true,
		Pdeathsig: syscall.SIGKILL,
	}
	// The kernel sends Pdeathsig when the parent thread ends, so that thread must last as long as the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return max(1, exit.ExitCode()), nil
	}
	return 0, err
}

// runInit is the first process in the namespaces. It prepares them, runs the program, and meanwhile
// collects the orphans that containerd's shims become.
func runInit(p Programs) (int, error) {
	if err := prepareMounts(); err != nil {
		return 0, err
	}
	if err := prepareNetwork(p); err != nil {
		return 0, err
	}
	program := again(stageProgram)
	program.Env = append(program.Env, "TMPDIR=/run")
	if err := program.Start(); err != nil {
		return 0, err
	}
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return 0, err
		}
		if pid == program.Process.Pid {
			return status.ExitStatus(), nil
		}
	}
}

func prepareMounts() error {
	if err := mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE); err != nil {
		return err
	}
	if err := mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC); err != nil {
		return err
	}
	for _, path := range hostSettings {
		if err := makeReadOnly(path); err != nil {
			return err
		}
	}
	for _, path := range scratch {
		if err := mount("tmpfs", path, "tmpfs", 0); err != nil {
			return err
		}
	}
	// The kubelet shares its volumes with containers. The first step has cut every tie to the host's mounts.
	return mount("", "/", "", unix.MS_REC|unix.MS_SHARED)
}

// makeReadOnly covers the mounts below path too. The flag belongs to a mount, so a folder of /proc must become one first.
func makeReadOnly(path string) error {
	if strings.HasPrefix(path, "/proc/") {
		if err := mount(path, path, "", unix.MS_BIND); err != nil {
			return err
		}
	}
	if err := unix.MountSetattr(unix.AT_FDCWD, path, unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
		return fmt.Errorf("making %s read-only, which needs Linux 5.12: %w", path, err)
	}
	return nil
}

func mount(source, target, kind string, flags uintptr) error {
	if err := unix.Mount(source, target, kind, flags, ""); err != nil {
		return fmt.Errorf("mounting %s: %w", target, err)
	}
	return nil
}

// prepareNetwork makes the bridge that pods join. There is no route to anywhere else.
func prepareNetwork(p Programs) error {
	for _, step := range []string{
		"ip link set lo up",
		"ip link add " + bridge + " type bridge",
		// A bridge with no address of its own changes it as pods come and go, and the other pods then lose their probes.
		"ip link set " + bridge + " address 02:00:00:00:00:01",
		"ip address add " + nodeAddress + "/16 dev " + bridge,
		"ip link set " + bridge + " up",
	} {
		if out, err := exec.Command(p.Busybox(), strings.Fields(step)...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", step, err, out)
		}
	}
	return nil
}
