// Package testcluster runs a real Kubernetes control plane on loopback, for tests, benchmarks and the demo.
package testcluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"kpatch.io/kpatch/internal/testing/testcluster/kubelet"
)

// A Cluster is etcd, kube-apiserver, kube-controller-manager and kube-scheduler as child processes,
// with either the stand-in kubelet in this process or a real node.
type Cluster struct {
	Config     *rest.Config // an administrator, with no rate limit
	Client     kubernetes.Interface
	Kubeconfig string // Config as a file
	Version    *version.Version
	BinDir     string // holds a kubectl of the server's version
	Dir        string // holds the logs, and is removed with the cluster

	apiPort, etcdPort string
	nodeBinDir        string // empty without a real node
	guard             *guard
	processes         map[string]*process
	stopNodes         func()
}

// Start returns a new cluster, ready to run pods. It fetches nothing: see Fetch. ctx bounds only the start.
func Start(ctx context.Context) (*Cluster, error) {
	return start(ctx, (*Cluster).startStandIn)
}

// StartOtherRelease is Start on another version of Kubernetes: 1.30, or 1.34 if 1.30 is the chosen one.
// Under `make test` it fetches that version if micromamba is at hand. If the version is not to be had, it is Start.
func StartOtherRelease(ctx context.Context, progress io.Writer) (*Cluster, error) {
	minor := "1.30"
	if os.Getenv(versionEnv) == minor {
		minor = "1.34"
	}
	other, err := releaseOf(minor)
	if err != nil {
		return nil, err
	}
	if !installed(other.dir) && (os.Getenv(requiredEnv) == "" || !haveMicromamba()) {
		return Start(ctx)
	}
	if err := installOnce(other.dir, func() error { return other.install(ctx, progress) }); err != nil {
		return nil, err
	}
	return startFrom(ctx, other.bin(), (*Cluster).startStandIn)
}

func start(ctx context.Context, startNodes func(*Cluster, context.Context) error) (*Cluster, error) {
	bin, err := findBinaries()
	if err != nil {
		return nil, err
	}
	return startFrom(ctx, bin, startNodes)
}

func startFrom(ctx context.Context, bin string, startNodes func(*Cluster, context.Context) error) (*Cluster, error) {
	dir, err := os.MkdirTemp("", "kpatch-cluster-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{BinDir: bin, Dir: dir, Kubeconfig: filepath.Join(dir, "kubeconfig"), processes: map[string]*process{}}
	if c.guard, err = startGuard(dir); err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	if err := c.boot(ctx, startNodes); err != nil {
		return nil, errors.Join(fmt.Errorf("starting the test cluster: %w", err), c.Stop())
	}
	return c, nil
}

// StartForTest starts a cluster that ends with the test, or skips the test if that is allowed.
func StartForTest(t testing.TB) *Cluster {
	t.Helper()
	c, err := Start(t.Context())
	if Skippable(err) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Stop(); err != nil {
			t.Error(err)
		}
	})
	return c
}

func (c *Cluster) boot(ctx context.Context, startNodes func(*Cluster, context.Context) error) error {
	ports, err := FreePorts(3)
	if err != nil {
		return err
	}
	c.apiPort, c.etcdPort = ports[0], ports[1]
	if err := c.startEtcd(ports[2]); err != nil {
		return err
	}
	if err := c.connect(ctx); err != nil {
		return err
	}
	if err := startNodes(c, ctx); err != nil {
		return err
	}
	return c.awaitServiceAccount(ctx, metav1.NamespaceDefault)
}

func (c *Cluster) startStandIn(ctx context.Context) error {
	// The server refuses endpoints on loopback, where every pod of the stand-in is.
	if err := c.startControllers("endpoints-controller", "endpointslice-controller"); err != nil {
		return err
	}
	standIn, err := kubelet.Start(ctx, c.Config, c.Version)
	if err != nil {
		return err
	}
	c.stopNodes = standIn.Stop
	return nil
}

// connect brings up the API server and a client for it.
func (c *Cluster) connect(ctx context.Context) (err error) {
	if err := c.writeCredentials(); err != nil {
		return err
	}
	if c.Client, err = kubernetes.NewForConfig(c.Config); err != nil {
		return err
	}
	if err := c.startAPIServer(ctx); err != nil {
		return err
	}
	info, err := c.Client.Discovery().ServerVersion()
	if err != nil {
		return err
	}
	c.Version, err = version.ParseGeneric(info.GitVersion)
	return err
}

// Stop kills the cluster and every process from Command, and removes Dir.
func (c *Cluster) Stop() error {
	if c.stopNodes != nil {
		c.stopNodes()
	}
	for _, p := range c.processes {
		p.kill()
	}
	return c.guard.trigger()
}

// RestartAPIServer kills the API server, starts it on the same port and waits until it is ready.
// Nothing else may start or stop the cluster meanwhile.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	c.processes[apiServer].kill()
	return c.startAPIServer(ctx)
}

// RestartControllers starts the controller manager anew with one more flag, such as a feature gate.
// Nothing else may start or stop the cluster meanwhile.
func (c *Cluster) RestartControllers(flag string) error {
	old := c.processes[controllerManager]
	old.kill()
	return c.launch(controllerManager, append(old.args, flag)...)
}

// Command is exec.CommandContext for a process that must not outlive the cluster.
func (c *Cluster) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	return c.guard.adopt(exec.CommandContext(ctx, name, args...))
}

// SearchPath is this process's PATH behind the cluster's kubectl and, with a real node, its busybox.
func (c *Cluster) SearchPath() string {
	dirs := slices.DeleteFunc([]string{c.BinDir, c.nodeBinDir, os.Getenv("PATH")}, func(dir string) bool { return dir == "" })
	return strings.Join(dirs, string(os.PathListSeparator))
}

// NewNamespace creates a namespace with a name of its own, in which pods can be created at once.
func (c *Cluster) NewNamespace(ctx context.Context) (string, error) {
	ns, err := c.Client.CoreV1().Namespaces().Create(ctx,
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return ns.Name, c.awaitServiceAccount(ctx, ns.Name)
}

// DeleteWorkloads removes a namespace's pods and whatever would make more, so that crash loops stop costing CPU.
// To delete the namespace would cost more than most tests do, since its controller empties every type that the server has.
func (c *Cluster) DeleteWorkloads(ctx context.Context, namespace string) error {
	apps, batch, core := c.Client.AppsV1(), c.Client.BatchV1(), c.Client.CoreV1()
	options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	for _, kind := range []interface {
		DeleteCollection(context.Context, metav1.DeleteOptions, metav1.ListOptions) error
	}{
		apps.Deployments(namespace), apps.ReplicaSets(namespace), apps.StatefulSets(namespace), apps.DaemonSets(namespace),
		batch.CronJobs(namespace), batch.Jobs(namespace), core.ReplicationControllers(namespace), core.Pods(namespace),
	} {
		if err := kind.DeleteCollection(ctx, options, metav1.ListOptions{}); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) awaitServiceAccount(ctx context.Context, namespace string) error {
	return c.await(ctx, "the default ServiceAccount of "+namespace, func(ctx context.Context) error {
		_, err := c.Client.CoreV1().ServiceAccounts(namespace).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

func (c *Cluster) path(name string) string { return filepath.Join(c.Dir, name) }
