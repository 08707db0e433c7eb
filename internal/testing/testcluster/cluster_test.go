package testcluster

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

// These tests break their cluster, so they cannot use the one that internal/testing/e2e shares.

const victimEnv = "KPATCH_TEST_VICTIM"

func TestNothingOutlivesAKilledRun(t *testing.T) {
	if os.Getenv(victimEnv) != "" {
		playVictim(t)
	}
	if _, err := findBinaries(); Skippable(err) {
		t.Skip(err)
	}
	victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), victimEnv+"=1")
	_, err := victim.StdinPipe()
	must(t, err)
	pipe, err := victim.StdoutPipe()
	must(t, err)
	must(t, victim.Start())
	output := bufio.NewReader(pipe)
	line, _ := output.ReadString('\n')
	report := strings.Split(strings.TrimSpace(line), "\t")
	if len(report) != 4 || report[0] != "up" {
		rest, _ := io.ReadAll(output)
		t.Fatalf("the cluster did not start: %s%s", line, rest)
	}

	must(t, victim.Process.Kill())
	_, err = io.ReadAll(output) // Ends only when the victim's own child, which shares the pipe, is dead.
	must(t, err)
	_ = victim.Wait()
	must(t, wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		_, err := os.Stat(report[1])
		return errors.Is(err, fs.ErrNotExist) && !listening(report[2]) && !listening(report[3]), nil
	}))
}

// playVictim starts a cluster and a child, and waits to be killed.
func playVictim(t *testing.T) {
	c := StartForTest(t)
	child := c.Command(t.Context(), "sleep", "3600")
	child.Stdout = os.Stdout
	must(t, child.Start())
	fmt.Printf("up\t%s\t%s\t%s\n", c.Dir, c.apiPort, c.etcdPort)
	_, _ = io.ReadAll(os.Stdin)
	t.Fatal("not killed")
}

func listening(port string) bool {
	conn, err := net.Dial("tcp", "127.0.0.1:"+port)
	return err == nil && conn.Close() == nil
}

func TestRestartKeepsObjects(t *testing.T) {
	c := StartForTest(t)
	namespace, err := c.NewNamespace(t.Context())
	must(t, err)
	before := c.processes[apiServer].handle.Pid
	must(t, c.RestartAPIServer(t.Context()))
	if c.processes[apiServer].handle.Pid == before {
		t.Error("the API server is the same process")
	}
	_, err = c.Client.CoreV1().Namespaces().Get(t.Context(), namespace, metav1.GetOptions{})
	must(t, err)
	_, err = c.NewNamespace(t.Context()) // Needs the controllers to have reconnected.
	must(t, err)
}

func TestMissingBinaries(t *testing.T) {
	for _, c := range []struct {
		name, value, want string
		skippable         bool
	}{
		{versionEnv, "", "make test", true},
		{requiredEnv, "1", "make test", false},
		{versionEnv, "1.99", "use 1.30, 1.34 or 1.37", false},
		{binEnv, t.TempDir(), "a folder that holds etcd", false},
	} {
		t.Run(c.name+" "+c.want, func(t *testing.T) {
			for _, name := range []string{binEnv, versionEnv, requiredEnv, "XDG_CACHE_HOME"} {
				t.Setenv(name, "")
			}
			t.Setenv("HOME", t.TempDir())
			t.Setenv(c.name, c.value)
			_, err := Start(t.Context())
			if err == nil || !strings.Contains(err.Error(), c.want) || Skippable(err) != c.skippable {
				t.Errorf("got %v (skippable: %t), want %q (skippable: %t)", err, Skippable(err), c.want, c.skippable)
			}
		})
	}
}

func TestSourceReleaseIsTheOneInTools(t *testing.T) {
	mod, err := os.ReadFile("../../../tools/go.mod")
	must(t, err)
	if !strings.Contains(string(mod), "k8s.io/kubernetes v"+sourceRelease) {
		t.Errorf("tools/go.mod does not require k8s.io/kubernetes v%s", sourceRelease)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
